"""Batches of one fixed shape, with histories packed end to end: one compilation, next to no padding."""

import math
from bisect import bisect_left, insort
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from dinflow.core.arrays import runs
from dinflow.training.data.blocks import Block
from dinflow.training.data.requests import Histories

Array = Any  # a NumPy array on the way in, a tensor inside the graph


class Behaviours(NamedTuple):
    """Packed histories, each field [steps, lanes]. Only a recurrent model has more than one step."""

    items: Array  # 0 where the slot is empty
    times: Array
    requests: Array  # whose history the slot belongs to


class Description(NamedTuple):
    """Items as the catalogue has them, or as a request says that they are."""

    rows: Array  # [..., columns], rows of the embedding table
    numbers: Array  # [..., numeric features]


class Batch(NamedTuple):
    candidates: Array  # [requests, candidates], 0 where the slot is empty
    statistics: Array  # [requests, candidates, statistics]
    users: Array
    times: Array
    context_rows: Array
    context_numbers: Array
    histories: tuple[Behaviours, ...]  # what was taken and, if the log has that, what was passed over
    described: Description | tuple[()] = ()  # the candidates; left out, the catalogue describes them


@dataclass(frozen=True)
class Shape:
    requests: int
    grids: tuple[tuple[int, int], ...]
    """Steps and lanes, for each kind of history."""

    @classmethod
    def fitting(cls, requests: int, mean_lengths: list[float], limits: list[int], recurrent: bool) -> Shape:
        """Room for histories of the mean length, and at least for two of the longest allowed."""
        grids = []
        for kind, limit in enumerate(limits):
            steps = limit if recurrent and kind == 0 else 1
            grids.append((steps, _rounded(max(requests * mean_lengths[kind], 2 * limit) / steps)))
        return cls(requests, tuple(grids))


def batches(block: Block, shape: Shape, order: np.ndarray) -> Iterator[tuple[np.ndarray, Batch, np.ndarray]]:
    """Yields which of the block's requests went into a batch, the batch, and its labels."""
    queue, kinds = order.copy(), list(zip(block.histories, shape.grids, strict=True))
    while len(queue):
        head = queue[: shape.requests]
        for histories, (steps, lanes) in kinds:
            head = head[np.cumsum(histories.lengths[head]) <= steps * lanes]
        slots = _first_slots(block.histories[0].lengths[head], *shape.grids[0])
        chosen, postponed = head[slots >= 0], head[slots < 0]
        queue = queue[len(chosen) :]
        queue[: len(postponed)] = postponed
        starts = [slots[slots >= 0], *(_first_slots(other.lengths[chosen], *grid) for other, grid in kinds[1:])]
        laid_out = tuple(_lay_out(kind, chosen, at, *grid) for (kind, grid), at in zip(kinds, starts, strict=True))
        arrays = (_filled(getattr(block, name), chosen, shape.requests) for name in Batch._fields[:-2])
        yield chosen, Batch._make([*arrays, laid_out, ()]), _filled(block.labels, chosen, shape.requests)


def whole_batch(block: Block) -> Batch:
    """All of a block's requests, in order and with no padding, for a function that is not compiled."""
    shape = Shape(len(block.times), tuple((1, 1 + int(kind.lengths.sum())) for kind in block.histories))
    return next(batches(block, shape, np.arange(shape.requests)))[1]


def _rounded(lanes: float) -> int:
    """Round up to one of eight sizes a doubling, so that tomorrow's training finds today's compiled step."""
    unit = 2 ** max(math.floor(math.log2(lanes)) - 3, 0)
    return int(unit * math.ceil(lanes / unit))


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
    target = runs(slots, lengths, step=lanes) if steps > 1 else slice(len(source))
    owners = np.repeat(np.arange(len(chosen), dtype=np.int32), lengths)
    grids = []
    for values in (histories.items[source], histories.times[source], owners):
        grids.append(np.zeros((steps, lanes), values.dtype))
        grids[-1].reshape(-1)[target] = values
    return Behaviours(*grids)


def _filled(values: np.ndarray, chosen: np.ndarray, length: int) -> np.ndarray:
    padded = np.zeros((length, *values.shape[1:]), values.dtype)
    padded[: len(chosen)] = values[chosen]
    return padded
