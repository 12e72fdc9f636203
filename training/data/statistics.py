"""Each item's popularity, click rate and age as of the start of a day, from Spark's daily counts."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy.special import logit

from dinflow.core.days import DAY_MS
from dinflow.training.data.vocabulary import Vocabulary
from dinflow.training.data.window import Window

PRIOR_IMPRESSIONS = 20  # pulls the click rate of a rarely shown item towards the mean
RECENT_DAYS = 2  # counted in days that have events
STATISTICS = 5


class ItemStatistics:
    """Over the window's look-back alone, so that the cost does not grow with the lake's age."""

    def __init__(self, window: Window) -> None:
        within = (pc.field("day") >= window.counted_days[0]) & (pc.field("day") <= window.day)
        folders = (f"{part.folder}/statistics" for part in window.counted_partitions)
        counts = pa.concat_tables(window.lake.table(folder, within) for folder in folders)
        ids = counts["item_id"].combine_chunks()
        self.items = Vocabulary(ids.unique().to_pylist(), unknown=0)
        starts = [window.settings.start_of(day) for day in window.counted_days]
        self._starts = np.array([*starts, window.span.end])
        self._firsts = np.maximum(np.arange(len(self._starts)) - window.look_back, 0)
        days = np.searchsorted(np.array(window.counted_days, "datetime64[D]"), counts["day"].to_numpy())
        keys = self._key(self.items.encode(ids), days)
        order = np.argsort(keys)
        self._keys = keys[order]
        amounts = np.stack([counts[name].to_numpy() for name in ("shown", "taken")])
        self._totals = _running(amounts[:, order])
        overall = _running(np.stack([np.bincount(days, amount, len(starts)) for amount in amounts]))
        shown, taken = overall - overall[:, self._firsts]
        self._mean_rates = (taken + 1) / (shown + 2)

    def counts(self, ids: pa.Array, times: np.ndarray) -> np.ndarray:
        """[2, ids]: how often each was shown and taken before its time's day."""
        days = self._day(times)
        return self._between(self.items.encode(ids), self._firsts[days], days)

    def click_rates(self, ids: pa.Array, times: np.ndarray) -> np.ndarray:
        return smoothed(self.counts(ids, times), self._mean_rates[self._day(times)])

    def inputs(self, ids: pa.Array, times: np.ndarray) -> np.ndarray:
        """[ids, STATISTICS], each of order 1: impressions and click rate, overall and lately, and age."""
        items, days = self.items.encode(ids), self._day(times)
        firsts = self._firsts[days]
        overall, recent = (self._between(items, first, days) for first in (firsts, np.maximum(days - RECENT_DAYS, 0)))
        mean_rate = self._mean_rates[days]
        rate = smoothed(overall, mean_rate)
        first_keys = self._keys.take(np.searchsorted(self._keys, self._key(items, firsts)), mode="clip")
        first_days = first_keys % len(self._starts)
        age = np.where(overall[0] > 0, self._starts[days] - self._starts[first_days], 0) / DAY_MS
        columns = [
            np.log1p(overall[0]) / 3,
            np.log1p(recent[0]) / 3,
            2 * (logit(rate) - logit(mean_rate)),
            2 * (logit(smoothed(recent, rate)) - logit(mean_rate)),
            np.log1p(age) / 3,
        ]
        return np.stack(columns, -1).astype(np.float32)

    def _day(self, times: np.ndarray) -> np.ndarray:
        return np.searchsorted(self._starts, times, "right") - 1

    def _key(self, items: np.ndarray, days: np.ndarray) -> np.ndarray:
        keys: np.ndarray = items.astype(np.int64) * len(self._starts) + days
        return keys

    def _between(self, items: np.ndarray, first: np.ndarray, end: np.ndarray) -> np.ndarray:
        low, high = (np.searchsorted(self._keys, self._key(items, day)) for day in (first, end))
        amounts: np.ndarray = self._totals[:, high] - self._totals[:, low]
        return amounts


def _running(amounts: np.ndarray) -> np.ndarray:
    return np.pad(np.cumsum(amounts, 1), [(0, 0), (1, 0)])


def smoothed(counts: np.ndarray, prior: np.ndarray) -> np.ndarray:
    rates: np.ndarray = (counts[1] + PRIOR_IMPRESSIONS * prior) / (counts[0] + PRIOR_IMPRESSIONS)
    return rates
