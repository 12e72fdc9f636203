"""The embedding table. A batch reads only its own rows."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import tensorflow as tf
from sklearn.preprocessing import StandardScaler

from dinflow.training.data.batches import Batch
from dinflow.training.data.features import PADDING, Features
from dinflow.training.layers.catalogue import Catalogue

INITIAL_SPREAD = 0.005


class Lookup(NamedTuple):
    """How a batch's vectors are made from the table. It depends on no weight, so it can be worked out ahead."""

    rows: tf.Tensor  # the distinct rows of the table
    terms: tf.Tensor  # [terms, 2]: a field of a distinct item, and the place in `rows` of a vector that adds to it
    shares: tf.Tensor  # [terms]: 1, or less among an item's several categories
    fields: tf.Tensor  # the number of distinct items, times the fields of each
    slots: tf.Tensor  # each slot's distinct item: the candidates, then each history
    side: tf.Tensor  # [requests, side fields], places in `rows`


class Vectors(NamedTuple):
    items: tf.Tensor  # [slots, item size]: the embeddings of the id, the categorical features and the categories
    side: tf.Tensor  # [requests, side size]: of the profile's and the context's categories


class FixedInputs(NamedTuple):
    """What is looked up but not learned."""

    numbers: tf.Tensor  # [requests, candidates, number size]
    keys: tf.Tensor  # [slots, keys]: equal where items share an id, a feature or a category; -1 if it is unknown


class Embedding(tf.Module):
    def __init__(self, features: Features, size: int, seed: int) -> None:
        super().__init__()
        initial = np.random.default_rng(seed).standard_normal((len(features.occurrences), size), np.float32)
        self.table = tf.Variable(INITIAL_SPREAD * initial)
        self.catalogue = Catalogue(features)
        scalers = [*features.items.scalers, *features.users.scalers, *features.context_scalers.values()]
        self.moments = tf.Variable(_moments(scalers), trainable=False)
        self._seed, self._unknown_item = seed, features.fields[0].unknown
        self.size, self.single_fields, self.item_fields = size, self.catalogue.single_fields, self.catalogue.item_fields
        self.side_fields = features.users.rows.shape[1] + len(features.context_categories)
        self.number_size = 2 * len(scalers) + features.statistics_size
        self.history_limits = tuple(features.history_limits)

    def look_up(self, batch: Batch, id_dropout: float = 0) -> tuple[Lookup, FixedInputs]:
        (item_rows, slots, keys), singles = self.catalogue.find(batch), self.single_fields
        if id_dropout:
            # Hiding some ids trains the row of unknown ids, and the model to lean on an item's features.
            hidden = tf.random.uniform(tf.shape(item_rows[:, :1]), seed=self._seed) < id_dropout
            item_rows = tf.concat([tf.where(hidden, self._unknown_item, item_rows[:, :1]), item_rows[:, 1:]], 1)
        listed = tf.where(item_rows != PADDING)
        item, column = tf.unstack(listed, axis=1)
        categories = tf.reduce_sum(tf.cast(item_rows[:, singles:] != PADDING, tf.float32), 1)
        side_rows = self.catalogue.side_rows(batch)
        rows, places = tf.unique(tf.concat([tf.gather_nd(item_rows, listed), tf.reshape(side_rows, [-1])], 0), tf.int64)
        lookup = Lookup(
            rows=rows,
            terms=tf.stack([item * self.item_fields + tf.minimum(column, singles), places[: tf.size(item)]], 1),
            shares=tf.where(column < singles, 1.0, 1 / tf.gather(categories, item)),
            fields=tf.shape(item_rows, tf.int64)[0] * self.item_fields,
            slots=slots,
            side=tf.reshape(places[tf.size(item) :], tf.shape(side_rows)),
        )
        return lookup, FixedInputs(self._numbers(batch), keys)

    def assemble(self, lookup: Lookup, row_vectors: tf.Tensor) -> Vectors:
        """Build a batch's vectors from `row_vectors`, which are the table's at `lookup.rows`."""
        mixture = tf.SparseTensor(lookup.terms, lookup.shares, [lookup.fields, tf.size(lookup.rows, tf.int64)])
        joined = tf.reshape(tf.sparse.sparse_dense_matmul(mixture, row_vectors), [-1, self.item_fields * self.size])
        side_shape = [len_of(lookup.side), self.side_fields * self.size]
        side = tf.gather(row_vectors, lookup.side) if self.side_fields else tf.zeros(side_shape)
        return Vectors(_gather(joined, lookup.slots), tf.reshape(side, side_shape))

    def inputs(self, batch: Batch) -> tuple[Vectors, FixedInputs]:
        lookup, fixed = self.look_up(batch)
        return self.assemble(lookup, tf.gather(self.table, lookup.rows)), fixed

    def _numbers(self, batch: Batch) -> tf.Tensor:
        """The item's statistics, then each numeric input, scaled, and whether it is there."""
        if not self.moments.shape[1]:
            return batch.statistics
        of_item, of_request = self.catalogue.numbers(batch)
        raw = tf.concat([of_item, per_candidate(of_request, batch)], -1)
        present = tf.math.is_finite(raw)
        scaled = tf.clip_by_value((tf.asinh(raw) - self.moments[0]) / self.moments[1], -5, 5)
        return tf.concat([batch.statistics, tf.where(present, scaled, 0.0), tf.cast(present, tf.float32)], -1)


def per_candidate(values: tf.Tensor, batch: Batch) -> tf.Tensor:
    """[requests, size] to [requests, candidates, size]"""
    return values[:, None] + tf.zeros_like(batch.candidates, tf.float32)[..., None]


def len_of(values: tf.Tensor) -> int | tf.Tensor:
    return tf.shape(values)[0] if values.shape[0] is None else values.shape[0]


@tf.custom_gradient
def _gather(values: tf.Tensor, places: tf.Tensor) -> tuple[tf.Tensor, Callable[[tf.Tensor], tuple[tf.Tensor, None]]]:
    """Gather, with a scatter as its gradient. The usual segment sum's threads cost more than they save."""
    return tf.gather(values, places), lambda upstream: (
        tf.scatter_nd(places[:, None], upstream, tf.shape(values)),
        None,
    )


def _moments(scalers: list[StandardScaler]) -> np.ndarray:
    """[2, numbers]: means and spreads. A column that was always missing in training has no moments."""
    pairs = [(scaler.mean_[0], scaler.scale_[0]) if hasattr(scaler, "mean_") else (0, np.inf) for scaler in scalers]
    return np.array(pairs, np.float32).reshape(-1, 2).T
