"""Each item's popularity, click rate and age as of the start of a day, from Spark's daily counts."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy.special import logit

from dinflow.core.days import DAY_MS
from dinflow.signals.item_counts import ALL_ITEMS, ItemCounts, smoothed
from dinflow.training.data.vocabulary import Vocabulary
from dinflow.training.data.window import DayWindow

RECENT_DAYS = 2  # counted in days that have events
STATISTICS = 5


class ItemStatistics:
    """Daily item counts over the window's look-back alone, so the cost does not grow with the lake."""

    def __init__(self, window: DayWindow) -> None:
        within = (pc.field("day") >= window.counted_days[0]) & (pc.field("day") <= window.day)
        folders = (f"{part.folder}/statistics" for part in window.counted_partitions)
        counts = pa.concat_tables(window.lake.table(folder, within) for folder in folders)
        ids = counts["item_id"].combine_chunks()
        self.items = Vocabulary(ids.unique().to_pylist(), unknown=ALL_ITEMS + 1)
        self._starts = np.array([*map(window.settings.start_of, window.counted_days), window.span.end])
        self._look_back = window.look_back
        days = np.searchsorted(np.array(window.counted_days, "datetime64[D]"), counts["day"].to_numpy())
        amounts = np.column_stack([counts["shown"], counts["taken"]])
        self.counts = ItemCounts(self.items.encode(ids), days, amounts)

    def days_before(self, times: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The periods of `counts` that each time sees: the first, and its own day, which is left out."""
        days = np.searchsorted(self._starts, times, "right") - 1
        return np.maximum(days - self._look_back, 0), days

    def inputs(self, ids: pa.Array, times: np.ndarray) -> np.ndarray:
        """[ids, STATISTICS], each of order 1: impressions and click rate, overall and lately, and age."""
        items, (firsts, days) = self.items.encode(ids), self.days_before(times)
        overall, recent = (self.counts.between(items, first, days) for first in (firsts, days - RECENT_DAYS))
        mean_rate = self.counts.mean_rate(firsts, days)
        rate = smoothed(overall, mean_rate)
        first_days = np.where(overall[0] > 0, self.counts.first_period(items, firsts), days)
        columns = [
            np.log1p(overall[0]) / 3,
            np.log1p(recent[0]) / 3,
            2 * (logit(rate) - logit(mean_rate)),
            2 * (logit(smoothed(recent, rate)) - logit(mean_rate)),
            np.log1p((self._starts[days] - self._starts[first_days]) / DAY_MS) / 3,
        ]
        return np.stack(columns, -1).astype(np.float32)
