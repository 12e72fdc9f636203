"""A few hundred items worth scoring, from several sources. The cost does not depend on the size of the catalogue."""

from typing import NamedTuple

import numpy as np

from dinflow.signals.affinity import COVISITS, COVISITS_LATELY, SIMILAR_USERS, Affinities
from dinflow.signals.compiled import best_rows, compiled, count_below, inlined, new_table, row_of

SOURCES = ("popular_now", "popular", "popular_long", "covisits", "covisits_lately", "similar_users", "own_items")
# Of the first three, in positives and not in hours, so that one rule suits a news site and a sparse log of ratings.
HORIZONS = (400, 3_200, 51_200)
COUNTED = 3_200  # a longer horizon is sampled


class LeftOut(NamedTuple):
    hashes: np.ndarray  # of every item's id, by its number
    excluded: np.ndarray  # sorted hashes
    unavailable: np.ndarray


@compiled
def retrieve(
    taken: np.ndarray, related: Affinities, seeds: np.ndarray, left_out: LeftOut, count: int, least: int
) -> tuple[np.ndarray, np.ndarray]:
    """Take each source's best in turn. Returns the items, and for each a bit for every source that gave it.

    `taken` is the items of the look-back's positives, oldest first. All of it is searched if there are not `least`.
    """
    share = count // 2 + 1
    lists = [
        _popular(taken[max(len(taken) - HORIZONS[0], 0) :], COUNTED, left_out, share),
        _popular(taken[max(len(taken) - HORIZONS[1], 0) :], COUNTED, left_out, share),
        _popular(taken[max(len(taken) - HORIZONS[2], 0) :], COUNTED, left_out, count),
    ]
    for column in (COVISITS, COVISITS_LATELY, SIMILAR_USERS):
        lists.append(_best(related.items, related.scores[:, column].copy(), left_out, share))
    lists.append(_best(seeds, (seeds >= 0).astype(np.float32), left_out, share))
    slots, items = new_table(count)
    sources = np.zeros(count + 1, np.uint8)
    for rank in range(count):
        if items[0] == count:
            break
        for source in range(len(lists)):
            if rank < len(lists[source]):
                sources[row_of(slots, items, lists[source][rank], items[0] < count)] |= 1 << source
    if items[0] < least:
        for item in _popular(taken, len(taken), left_out, count):
            row_of(slots, items, item, items[0] < count)
    return items[1 : items[0] + 1], sources[1 : items[0] + 1]


@compiled
def _popular(taken: np.ndarray, counted: int, left_out: LeftOut, count: int) -> np.ndarray:
    sample = taken[:: -max((len(taken) - 1) // max(counted, 1) + 1, 1)]
    slots, items = new_table(len(sample))
    counts = np.zeros(len(items), np.float32)
    for item in sample:
        counts[row_of(slots, items, item, True)] += 1
    return _best(items, counts[: items[0] + 1], left_out, count)


@compiled
def _best(items: np.ndarray, scores: np.ndarray, left_out: LeftOut, count: int) -> np.ndarray:
    """The best items that are allowed. Overwrites `scores`."""
    wanted = count + min(len(left_out.excluded), count)
    while True:
        rows, size = best_rows(scores, wanted), 0
        chosen = np.empty(count, np.int32)
        for row in rows:
            own = left_out.hashes[items[row]]
            if _holds(left_out.excluded, own) or _holds(left_out.unavailable, own):
                scores[row] = 0
            elif size < count:
                chosen[size], size = items[row], size + 1
        if size == count or len(rows) < wanted:
            return chosen[:size]
        wanted *= 2


@inlined
def _holds(ordered: np.ndarray, value: int) -> bool:
    place = count_below(ordered, value)
    return place < len(ordered) and ordered[place] == value
