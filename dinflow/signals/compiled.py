"""What the compiled loops over a log share. No result depends on how items or users are numbered."""

from collections.abc import Callable
from typing import cast

import numba
import numpy as np

from dinflow.signals.event_log import Index


def compiled[Function: Callable[..., object]](function: Function) -> Function:
    return cast(Function, numba.njit(cache=True, nogil=True, error_model="numpy")(function))


def inlined[Function: Callable[..., object]](function: Function) -> Function:
    """For the innermost loops, where counting references to the arrays would cost more than the work."""
    options = {"error_model": "numpy", "forceinline": True, "_nrt": False}
    return cast(Function, numba.njit(cache=True, nogil=True, **options)(function))


@inlined
def count_below(ordered: np.ndarray, value: int) -> int:
    low, high = 0, len(ordered)
    while low < high:
        middle = (low + high) >> 1
        if ordered[middle] < value:
            low = middle + 1
        else:
            high = middle
    return low


@compiled
def positions_of(index: Index, key: int, first: int, end: int) -> np.ndarray:
    """A key's positions from `first` up to `end`. An unknown key has none."""
    if not 0 <= key < len(index.sizes):
        return index.pool[:0]
    own = index.pool[index.starts[key] : index.starts[key] + index.sizes[key]]
    return own[count_below(own, first) : count_below(own, end)]


@compiled
def new_table(most_keys: int) -> tuple[np.ndarray, np.ndarray]:
    """A hash table that numbers keys from 1 as they are met, so that no array is as long as the catalogue.

    It is the slots, and the keys in that order, of which the first entry is their count.
    """
    size = 16
    while size < 2 * most_keys:
        size *= 2
    return np.zeros(size, np.int32), np.zeros(most_keys + 1, np.int32)


@inlined
def row_of(slots: np.ndarray, keys: np.ndarray, key: int, adding: bool) -> int:
    """The key's number in a table, or 0 if it has none and is not to be added."""
    slot = (key * 2654435761 >> 8) & (len(slots) - 1)
    while slots[slot] and keys[slots[slot]] != key:
        slot = (slot + 1) & (len(slots) - 1)
    if adding and not slots[slot]:
        keys[0] += 1
        slots[slot], keys[keys[0]] = keys[0], key
    row: int = slots[slot]
    return row


@compiled
def best_rows(scores: np.ndarray, count: int) -> np.ndarray:
    """The rows of the highest scores above 0, best first. The earlier of two equal ones wins."""
    rows, best, size, least = np.empty(count + 1, np.int32), np.empty(count + 1, np.float32), 0, 0.0
    for row in range(len(scores)):
        if scores[row] > least:
            place = size
            while place and best[place - 1] < scores[row]:
                rows[place], best[place] = rows[place - 1], best[place - 1]
                place -= 1
            rows[place], best[place] = row, scores[row]
            size = min(size + 1, count)
            if size == count:
                least = best[count - 1]
    return rows[:size]
