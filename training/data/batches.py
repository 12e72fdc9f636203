"""Batches of one fixed shape, with histories packed end to end: one compilation, next to no padding."""

import math
from bisect import bisect_left, insort
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from dinflow.training.data.blocks import Block
from dinflow.training.data.census import Census
from dinflow.training.data.requests import Histories, runs

Array = Any  # a NumPy array on the way in, a tensor inside the graph


class Behaviours(NamedTuple):
    """Each is [steps, lanes]. For a recurrent model a history runs down one lane; otherwise there is one step."""

    items: Array  # 0 where the slot is empty
    times: Array
    requests: Array  # whose history the slot belongs to


class Batch(NamedTuple):
    candidates: Array  # [requests, candidates], 0 where the slot is empty
    users: Array
    times: Array
    context_rows: Array
    context_numbers: Array
    taken: Behaviours
    passed: Behaviours


@dataclass(frozen=True)
class Shape:
    requests: int
    steps: int
    lanes: int
    passed: int

    @classmethod
    def fitting(cls, census: Census, requests: int, history: int, passed_history: int, recurrent: bool) -> "Shape":
        """Room for the mean history of `requests` requests, and at least for the longest allowed one."""
        taken, passed = (1.05 * requests * total / census.requests for total in (census.taken, census.passed))
        steps = history if recurrent else 1
        lanes = math.ceil(max(taken, 2 * history) / steps)
        return cls(requests, steps, lanes, math.ceil(max(passed, passed_history, 1)))


def batches(block: Block, shape: Shape, order: np.ndarray) -> Iterator[tuple[np.ndarray, Batch, np.ndarray]]:
    """Yields which of the block's requests went into a batch, the batch, and its labels."""
    queue = order.copy()
    while len(queue):
        head = queue[: shape.requests]
        fits = np.cumsum(block.taken.lengths[head]) <= shape.steps * shape.lanes
        head = head[fits & (np.cumsum(block.passed.lengths[head]) <= shape.passed)]
        slots = _first_slots(block.taken.lengths[head], shape.steps, shape.lanes)
        chosen, postponed, slots = head[slots >= 0], head[slots < 0], slots[slots >= 0]
        queue = queue[len(chosen) :]
        queue[: len(postponed)] = postponed
        passed_slots = _first_slots(block.passed.lengths[chosen], 1, shape.passed)
        per_request = (block.candidates, block.users, block.times, block.context_rows, block.context_numbers)
        candidates, users, times, rows, numbers = (_filled(array[chosen], shape.requests) for array in per_request)
        taken = _lay_out(block.taken, chosen, slots, shape.steps, shape.lanes)
        passed = _lay_out(block.passed, chosen, passed_slots, 1, shape.passed)
        batch = Batch(candidates, users, times, rows, numbers, taken, passed)
        yield chosen, batch, _filled(block.labels[chosen], shape.requests)


def _first_slots(lengths: np.ndarray, steps: int, lanes: int) -> np.ndarray:
    """Where each history begins in the flattened grid, or -1 if no lane has room. Best fit, longest first."""
    if steps == 1:
        starts: np.ndarray = np.cumsum(lengths) - lengths
        return starts
    slots, sizes = [0] * len(lengths), lengths.tolist()
    free = [(steps, lane) for lane in range(lanes)]
    for request in np.argsort(-lengths, kind="stable")[: np.count_nonzero(lengths)].tolist():
        best = bisect_left(free, (sizes[request], 0))
        if best == lanes:
            slots[request] = -1
            continue
        room, lane = free.pop(best)
        slots[request] = (steps - room) * lanes + lane
        insort(free, (room - sizes[request], lane))
    return np.array(slots)


def _lay_out(histories: Histories, chosen: np.ndarray, slots: np.ndarray, steps: int, lanes: int) -> Behaviours:
    lengths = histories.lengths[chosen]
    source = runs(histories.starts[chosen], lengths)
    target = runs(slots, lengths, step=lanes if steps > 1 else 1)
    owners = np.repeat(np.arange(len(chosen), dtype=np.int32), lengths)
    grids = []
    for values in (histories.items[source], histories.times[source], owners):
        grids.append(np.zeros((steps, lanes), values.dtype))
        grids[-1].reshape(-1)[target] = values
    return Behaviours(*grids)


def _filled(values: np.ndarray, length: int) -> np.ndarray:
    padded = np.zeros((length, *values.shape[1:]), values.dtype)
    padded[: len(values)] = values
    return padded
