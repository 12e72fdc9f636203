"""DRN's four groups of features. The layer has no weights, so replay computes each request's once."""

import math

import tensorflow as tf

from dinflow.core.days import DAY_MS
from dinflow.training.data.batches import Batch
from dinflow.training.data.features import Features
from dinflow.training.drn.counts import WINDOW_HOURS, HourlyCounts
from dinflow.training.drn.slots import ITEM_SLOTS, SIDE_SLOTS, Slots
from dinflow.training.layers.catalogue import Catalogue
from dinflow.training.layers.counters import shared_keys, with_balance
from dinflow.training.layers.history import History, split_slots


class DrnFeatures(tf.Module):
    def __init__(self, features: Features, slots: Slots, counts: HourlyCounts) -> None:
        super().__init__()
        self.catalogue, self.counts = Catalogue(features), counts
        self._slot_of_row = tf.Variable(slots.of_rows(features), trainable=False)
        self._item_slots = ITEM_SLOTS if len(features.item_fields) > 1 else 1

    def __call__(self, batch: Batch) -> tuple[tf.Tensor, tf.Tensor]:
        """The state, [requests, size], and the actions, [requests, candidates, size]."""
        found = self.catalogue.find(batch)
        properties = tf.gather(self._one_hot(found.rows[:, 1:], self._item_slots), found.slots)
        own_properties, own_keys, histories = split_slots(batch, properties, found.keys)
        of_item, of_request = map(_tamed, self.catalogue.numbers(batch))
        windows = [_windows(history) for history in histories]
        activity = [history.total(within) for history, within in zip(histories, windows, strict=True)]
        matched = [
            _by_window(history, shared_keys(history, own_keys, self.catalogue.single_fields), within)
            for history, within in zip(histories, windows, strict=True)
        ]
        click_shares = matched[0] / (1 + tf.tile(activity[0], [1, self.catalogue.item_fields]))[:, None]

        clicks_by_property = _by_window(histories[0], histories[0].vectors[:, None], windows[0])[:, 0]
        user = [tf.math.log1p(clicks_by_property) / 2, with_balance(activity)]
        context = [_clock(batch.times), self._one_hot(self.catalogue.side_rows(batch), SIDE_SLOTS), of_request]
        item = [self.counts(self.catalogue.listed(batch.candidates), batch.times), own_properties, of_item]
        user_item = [with_balance(matched), click_shares]
        return tf.concat([*user, *context], -1), tf.concat([*item, *user_item], -1)

    def _one_hot(self, rows: tf.Tensor, size: int) -> tf.Tensor:
        return tf.reduce_sum(tf.one_hot(tf.gather(self._slot_of_row, rows), size), 1)


def with_signals(actions: tf.Tensor, signals: tf.Tensor) -> tf.Tensor:
    """Append each candidate's signals, which are NaN if the caller sent none, and a flag that says which."""
    return tf.concat([actions, tf.math.log1p(signals), tf.cast(tf.math.is_nan(signals[:, :1]), tf.float32)], -1)


def _windows(history: History) -> tf.Tensor:
    """[slots, windows]: 1 where the behaviour lies within the window."""
    return tf.cast(history.seconds_ago <= [3600.0 * hours for hours in WINDOW_HOURS], tf.float32) * history.real


def _by_window(history: History, values: tf.Tensor, windows: tf.Tensor) -> tf.Tensor:
    """[slots, candidates, size] to each request's sums, [requests, candidates, size * windows]."""
    sums = history.total(values[..., None] * windows[:, None, None])
    return tf.reshape(sums, [*tf.unstack(tf.shape(sums))[:2], values.shape[-1] * len(WINDOW_HOURS)])


def _clock(times: tf.Tensor) -> tf.Tensor:
    """The time of day and of the week, as points on a circle: a weekday that replay lacks is near one that it has."""
    turns = tf.stack([tf.cast(times % period, tf.float32) / period for period in (DAY_MS, 7 * DAY_MS)], -1)
    return tf.concat([tf.sin(2 * math.pi * turns), tf.cos(2 * math.pi * turns)], -1)


def _tamed(numbers: tf.Tensor) -> tf.Tensor:
    present = tf.math.is_finite(numbers)
    return tf.concat([tf.where(present, tf.asinh(numbers), 0.0), tf.cast(present, tf.float32)], -1)
