"""How often each item was shown and taken, over any range of days or hours."""

from typing import Any

import numpy as np

ALL_ITEMS = 0  # real items are numbered from 1
PERIODS_A_KEY = 2**21  # more than the hours in the lake's range of times
PRIOR_IMPRESSIONS = 20  # pulls the click rate of a rarely shown item towards the mean

type Periods = np.ndarray | int


class ItemCounts:
    """Running totals over sorted keys of item and period, so that the sum over a range takes two searches."""

    def __init__(self, items: np.ndarray, periods: np.ndarray, amounts: np.ndarray) -> None:
        """`amounts` is [entries, 2]: shown and taken."""
        keys = np.concatenate([count_key(items.astype(np.int64), periods), count_key(ALL_ITEMS, periods)])
        keys, places = np.unique(keys, return_inverse=True)
        sums = np.stack([np.bincount(places, np.tile(column, 2)) for column in amounts.T], 1).astype(np.int64)
        # One key past all others, so that a search always lands on one.
        self.keys, self.totals = np.append(keys, np.iinfo(np.int64).max), np.pad(np.cumsum(sums, 0), [(1, 0), (0, 0)])

    def between(self, items: np.ndarray, first: Periods, end: Periods) -> np.ndarray:
        """[2, items]: shown and taken, from the period `first` up to but without `end`."""
        return np.asarray(self.totals[self._place(items, end)] - self.totals[self._place(items, first)]).T

    def first_period(self, items: np.ndarray, since: Periods) -> np.ndarray:
        """Each item's first period with events. Meaningless for one that has none."""
        return np.asarray(self.keys[self._place(items, since)] - count_key(items.astype(np.int64), 0))

    def mean_rate(self, first: Periods, end: Periods) -> np.ndarray:
        shown, taken = self.between(np.array([ALL_ITEMS]), first, end)
        return np.asarray((taken + 1) / (shown + 2))

    def _place(self, items: np.ndarray, periods: Periods) -> np.ndarray:
        return np.asarray(np.searchsorted(self.keys, count_key(items.astype(np.int64), periods)))


def count_key(items: Any, periods: Any) -> Any:
    """Combine an item and a period into one sort key. Also takes tensors, for DRN's graph."""
    return (items + 1) * PERIODS_A_KEY + periods


def smoothed(counts: np.ndarray, prior: np.ndarray) -> np.ndarray:
    """The click rate of [2, items] counts, pulled towards a prior."""
    return np.asarray((counts[1] + PRIOR_IMPRESSIONS * prior) / (counts[0] + PRIOR_IMPRESSIONS))
