"""The embedding table, read and updated only in the rows that a batch uses."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import tensorflow as tf
from sklearn.preprocessing import StandardScaler

from dinflow.training.data.batches import Batch
from dinflow.training.data.features import PADDING, Features

INITIAL_SPREAD = 0.02
INITIAL_ACCUMULATOR = 1e-3


class Vectors(NamedTuple):
    """An item's vector joins the embeddings of its id, its categories and its categorical features."""

    candidates: tf.Tensor  # [requests, candidates, item size]
    taken: tf.Tensor  # [slots, item size]
    passed: tf.Tensor  # [slots, item size]
    side: tf.Tensor  # [requests, side size]: the profile's and the context's categories


class Embedding(tf.Module):
    def __init__(self, features: Features, size: int, seed: int) -> None:
        super().__init__()
        initial = np.random.default_rng(seed).standard_normal((features.table_size, size), np.float32)
        self.table = tf.Variable(INITIAL_SPREAD * initial)
        items, users = features.items, features.users
        # Variables, because constants of this size would be copied into every graph.
        self.item_rows, self.item_numbers, self.user_rows, self.user_numbers = (
            tf.Variable(values, trainable=False)
            for values in (
                np.column_stack([features.item_id_rows, items.rows, features.item_categories]),
                items.numbers,
                users.rows,
                users.numbers,
            )
        )
        self._size, self._seed, self._unknown_item = size, seed, features.item_ids.unknown
        self._single_fields = 1 + items.rows.shape[1]
        self._has_categories = features.item_categories.shape[1] > 0
        self._moments = _moments([*items.scalers, *users.scalers, *features.context_scalers.values()])
        self.item_size = size * (self._single_fields + self._has_categories)
        self.side_size = size * (users.rows.shape[1] + len(features.context_categories))
        self.number_size = 2 * self._moments.shape[1]

    def look_up(self, batch: Batch, id_dropout: float = 0) -> tuple[tf.Tensor, Callable[[tf.Tensor], Vectors]]:
        """The batch's distinct rows, and a function that assembles the batch from their vectors."""
        groups = [batch.candidates, tf.reshape(batch.taken.items, [-1]), tf.reshape(batch.passed.items, [-1])]
        items, item_places = _distinct(groups)
        item_rows = tf.gather(self.item_rows, items)
        if id_dropout:
            # Hiding some ids trains the row of unknown ids, and the model to lean on an item's features.
            hidden = tf.random.uniform(tf.shape(item_rows[:, :1]), seed=self._seed) < id_dropout
            item_rows = tf.concat([tf.where(hidden, self._unknown_item, item_rows[:, :1]), item_rows[:, 1:]], 1)
        side_rows = tf.concat([tf.gather(self.user_rows, batch.users), batch.context_rows], 1)
        rows, (item_fields, side_fields) = _distinct([item_rows, side_rows])

        def assemble(row_vectors: tf.Tensor) -> Vectors:
            fields = tf.gather(row_vectors, item_fields[:, : self._single_fields])
            joined = tf.reshape(fields, [-1, self._single_fields * self._size])
            if self._has_categories:
                listed = tf.cast(item_rows[:, self._single_fields :, None] != PADDING, tf.float32)
                categories = tf.gather(row_vectors, item_fields[:, self._single_fields :]) * listed
                joined = tf.concat([joined, tf.reduce_sum(categories, 1) / tf.maximum(tf.reduce_sum(listed, 1), 1)], 1)
            candidates, taken, passed = (tf.gather(joined, places) for places in item_places)
            side = tf.reshape(tf.gather(row_vectors, side_fields), [tf.shape(side_fields)[0], self.side_size])
            return Vectors(candidates, taken, passed, side)

        return rows, assemble

    def vectors(self, batch: Batch) -> Vectors:
        rows, assemble = self.look_up(batch)
        return assemble(tf.gather(self.table, rows))

    def numbers(self, batch: Batch) -> tf.Tensor:
        """[requests, candidates, number size]: each numeric input, scaled, and whether it is there."""
        of_request = tf.concat([tf.gather(self.user_numbers, batch.users), batch.context_numbers], 1)
        raw = tf.concat([tf.gather(self.item_numbers, batch.candidates), per_candidate(of_request, batch)], -1)
        present = tf.math.is_finite(raw)
        scaled = tf.clip_by_value((tf.asinh(raw) - self._moments[0]) / self._moments[1], -5, 5)
        return tf.concat([tf.where(present, scaled, 0.0), tf.cast(present, tf.float32)], -1)


class RowAdagrad:
    """Adagrad with one accumulator a row. Keras's optimisers would pass over the whole table each step."""

    def __init__(self, table: tf.Variable) -> None:
        self._table = table
        self._accumulators = tf.Variable(tf.fill([table.shape[0], 1], INITIAL_ACCUMULATOR))

    def apply(self, rows: tf.Tensor, gradients: tf.Tensor, rate: tf.Tensor) -> None:
        """`rows` must be distinct."""
        accumulated = tf.gather(self._accumulators, rows) + tf.reduce_mean(tf.square(gradients), 1, keepdims=True)
        self._accumulators.scatter_update(tf.IndexedSlices(accumulated, rows))
        self._table.scatter_sub(tf.IndexedSlices(rate * gradients * tf.math.rsqrt(accumulated), rows))


def per_candidate(values: tf.Tensor, batch: Batch) -> tf.Tensor:
    """[requests, size] to [requests, candidates, size]"""
    return values[:, None] + tf.zeros_like(batch.candidates, tf.float32)[..., None]


def _distinct(groups: list[tf.Tensor]) -> tuple[tf.Tensor, list[tf.Tensor]]:
    """The distinct values of all groups, and each group as places in them."""
    values, places = tf.unique(tf.concat([tf.reshape(group, [-1]) for group in groups], 0))
    parts = tf.split(places, [tf.size(group) for group in groups])
    return values, [tf.reshape(part, tf.shape(group)) for part, group in zip(parts, groups, strict=True)]


def _moments(scalers: list[StandardScaler]) -> np.ndarray:
    """[2, numbers]: means and spreads. A column that was always missing in training has no moments."""
    pairs = [(scaler.mean_[0], scaler.scale_[0]) if hasattr(scaler, "mean_") else (0, np.inf) for scaler in scalers]
    return np.array(pairs, np.float32).reshape(-1, 2).T
