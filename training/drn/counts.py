"""Items' hourly counts, and their sums over DRN's windows of time."""

import numpy as np
import tensorflow as tf

from dinflow.core.days import HOUR_MS
from dinflow.settings import Settings
from dinflow.signals.item_counts import ALL_ITEMS, PERIODS_A_KEY, PRIOR_IMPRESSIONS, ItemCounts, count_key

WINDOW_HOURS = (1, 6, 24, 7 * 24, 365 * 24)
SIZE = 3 * len(WINDOW_HOURS) + 2


class HourlyCounts(tf.Module):
    """Item counts as of the major update before each request, so that training meets what serving will."""

    def __init__(self, settings: Settings) -> None:
        super().__init__()
        self._every_hours, self._lead = settings.drn.every_hours, settings.day_lead
        self._pool = settings.samples.negative_pool if settings.sampled else 0
        self._until = tf.Variable(0, False, dtype=tf.int64)
        self._keys = tf.Variable(np.zeros(1, np.int64), False, shape=[None])
        self._totals = tf.Variable(np.zeros((2, 2), np.int64), False, shape=[None, 2])

    def assign(self, until: int, counts: ItemCounts) -> None:
        """Replace the counts. Their periods are hours that count back from `until`, -1 being the last."""
        self._until.assign(until)
        self._keys.assign(counts.keys)
        self._totals.assign(counts.totals)

    def __call__(self, items: tf.Tensor, times: tf.Tensor) -> tf.Tensor:
        """[requests, candidates, SIZE]: impressions, clicks and click rate in each window, and freshness."""
        as_of = self._as_of(times)[:, None]
        items = tf.pad(tf.cast(items, tf.int64), [[0, 0], [1, 0]], constant_values=ALL_ITEMS)
        bounds = [count_key(items, as_of - hours) for hours in (0, *WINDOW_HOURS)] + [items * PERIODS_A_KEY + 1]
        wanted = tf.stack(bounds, -1)
        places = tf.reshape(tf.searchsorted(self._keys, tf.reshape(wanted, [-1])), tf.shape(wanted))
        totals = tf.gather(self._totals, places[..., :-1])
        shown, taken = tf.unstack(tf.cast(totals[:, :, :1] - totals[:, :, 1:], tf.float32), 2, -1)
        mean_rate = (taken[:, :1, -1:] + 1) / (shown[:, :1, -1:] + 1)
        lift = tf.math.log((taken / mean_rate + PRIOR_IMPRESSIONS) / (shown + PRIOR_IMPRESSIONS))
        age = tf.cast(tf.maximum(bounds[0] - tf.gather(self._keys, places[..., -1]), 0), tf.float32)[..., None]
        columns = [tf.math.log1p(shown) / 3, tf.math.log1p(taken) / 3, 2 * lift, tf.math.log1p(age) / 3]
        return tf.concat([*columns, tf.cast(age == 0, tf.float32)], -1)[:, 1:]

    def _as_of(self, times: tf.Tensor) -> tf.Tensor:
        """The hour before which each request's counts end."""
        # An update knows the clicks only of impressions whose window has closed.
        hours = tf.minimum((times - self._lead - self._until) // (self._every_hours * HOUR_MS), 0) * self._every_hours
        if not self._pool:
            return hours
        # A sampled negative is a recent click, so counts that reached into the pool would give it away.
        clicks = self._totals[: tf.searchsorted(self._keys, np.array([count_key(ALL_ITEMS, 0)], np.int64))[0] + 1, 1]
        before_pool = tf.gather(clicks, tf.searchsorted(self._keys, count_key(ALL_ITEMS, hours))) - self._pool
        return tf.gather(self._keys, tf.maximum(tf.searchsorted(clicks, before_pool, "right") - 1, 0)) - PERIODS_A_KEY
