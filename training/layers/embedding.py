"""The embedding table, and all else that a model looks up by id. A batch reads only its own rows."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import tensorflow as tf
from sklearn.preprocessing import StandardScaler

from dinflow.training.data.batches import Batch
from dinflow.training.data.features import PADDING, Features
from dinflow.training.data.statistics import STATISTICS

INITIAL_SPREAD = 0.02


class Vectors(NamedTuple):
    """An item's vector joins the embeddings of its id, its categorical features and its categories."""

    candidates: tf.Tensor  # [requests, candidates, item size]
    histories: tuple[tf.Tensor, ...]  # each [slots, item size]
    side: tf.Tensor  # [requests, side size]: the profile's and the context's categories


class Facts(NamedTuple):
    """What is looked up but not learned. Two items share an id, feature or category where their keys are equal."""

    numbers: tf.Tensor  # [requests, candidates, number size]
    candidate_keys: tf.Tensor  # [requests, candidates, keys], -1 for what is unknown
    history_keys: tuple[tf.Tensor, ...]  # each [slots, keys]


class Embedding(tf.Module):
    def __init__(self, features: Features, size: int, seed: int) -> None:
        super().__init__()
        initial = np.random.default_rng(seed).standard_normal((len(features.occurrences), size), np.float32)
        self.table = tf.Variable(INITIAL_SPREAD * initial)
        items, users = features.items, features.users
        scalers = [*items.scalers, *users.scalers, *features.context_scalers.values()]
        item_rows = np.column_stack([features.item_id_rows, items.rows, features.item_categories])
        keys = np.where(np.isin(item_rows, [PADDING, *(field.unknown for field in features.fields)]), -1, item_rows)
        keys[2:, 0] = np.arange(2, len(keys))
        # Variables, because constants of this size would be copied into every graph.
        self.item_rows, self.item_keys, self.item_numbers, self.user_rows, self.user_numbers, self.moments = (
            tf.Variable(values, trainable=False)
            for values in (item_rows, keys, items.numbers, users.rows, users.numbers, _moments(scalers))
        )
        self._seed, self._unknown_item = seed, features.fields[0].unknown
        self.size, self.single_fields = size, 1 + items.rows.shape[1]
        self.item_fields = self.single_fields + (features.item_categories.shape[1] > 0)
        self.side_fields = users.rows.shape[1] + len(features.context_categories)
        self.number_size = 2 * len(scalers) + (STATISTICS if features.statistics else 0)
        self.history_limits = tuple(features.history_limits)

    def look_up(self, batch: Batch, id_dropout: float = 0) -> tuple[tf.Tensor, Callable[[tf.Tensor], Vectors]]:
        """The batch's distinct rows, and a function that assembles the batch from their vectors."""
        items, item_places = _distinct([batch.candidates, *(tf.reshape(kind.items, [-1]) for kind in batch.histories)])
        item_rows = tf.gather(self.item_rows, items)
        if id_dropout:
            # Hiding some ids trains the row of unknown ids, and the model to lean on an item's features.
            hidden = tf.random.uniform(tf.shape(item_rows[:, :1]), seed=self._seed) < id_dropout
            item_rows = tf.concat([tf.where(hidden, self._unknown_item, item_rows[:, :1]), item_rows[:, 1:]], 1)
        side_rows = tf.concat([tf.gather(self.user_rows, batch.users), batch.context_rows], 1)
        rows, (item_fields, side_fields) = _distinct([item_rows, side_rows])
        singles = self.single_fields

        def assemble(row_vectors: tf.Tensor) -> Vectors:
            joined = tf.reshape(tf.gather(row_vectors, item_fields[:, :singles]), [-1, singles * self.size])
            if self.item_fields > singles:
                listed = tf.cast(item_rows[:, singles:, None] != PADDING, tf.float32)
                categories = tf.gather(row_vectors, item_fields[:, singles:]) * listed
                joined = tf.concat([joined, tf.reduce_sum(categories, 1) / tf.maximum(tf.reduce_sum(listed, 1), 1)], 1)
            candidates, *histories = (tf.gather(joined, places) for places in item_places)
            side = tf.gather(row_vectors, side_fields)
            return Vectors(candidates, tuple(histories), tf.reshape(side, [len_of(side), self.side_fields * self.size]))

        return rows, assemble

    def vectors(self, batch: Batch) -> Vectors:
        rows, assemble = self.look_up(batch)
        return assemble(tf.gather(self.table, rows))

    def facts(self, batch: Batch) -> Facts:
        history_keys = tuple(tf.gather(self.item_keys, tf.reshape(kind.items, [-1])) for kind in batch.histories)
        return Facts(self._numbers(batch), tf.gather(self.item_keys, batch.candidates), history_keys)

    def _numbers(self, batch: Batch) -> tf.Tensor:
        """The item's statistics, then each numeric input, scaled, and whether it is there."""
        if not self.moments.shape[1]:
            return batch.statistics
        of_request = tf.concat([tf.gather(self.user_numbers, batch.users), batch.context_numbers], 1)
        raw = tf.concat([tf.gather(self.item_numbers, batch.candidates), per_candidate(of_request, batch)], -1)
        present = tf.math.is_finite(raw)
        scaled = tf.clip_by_value((tf.asinh(raw) - self.moments[0]) / self.moments[1], -5, 5)
        return tf.concat([batch.statistics, tf.where(present, scaled, 0.0), tf.cast(present, tf.float32)], -1)


def per_candidate(values: tf.Tensor, batch: Batch) -> tf.Tensor:
    """[requests, size] to [requests, candidates, size]"""
    return values[:, None] + tf.zeros_like(batch.candidates, tf.float32)[..., None]


def len_of(values: tf.Tensor) -> int | tf.Tensor:
    return tf.shape(values)[0] if values.shape[0] is None else values.shape[0]


def _distinct(groups: list[tf.Tensor]) -> tuple[tf.Tensor, list[tf.Tensor]]:
    """The distinct values of all groups, and each group as places in them."""
    values, places = tf.unique(tf.concat([tf.reshape(group, [-1]) for group in groups], 0))
    parts = tf.split(places, [tf.size(group) for group in groups])
    return values, [tf.reshape(part, tf.shape(group)) for part, group in zip(parts, groups, strict=True)]


def _moments(scalers: list[StandardScaler]) -> np.ndarray:
    """[2, numbers]: means and spreads. A column that was always missing in training has no moments."""
    pairs = [(scaler.mean_[0], scaler.scale_[0]) if hasattr(scaler, "mean_") else (0, np.inf) for scaler in scalers]
    return np.array(pairs, np.float32).reshape(-1, 2).T
