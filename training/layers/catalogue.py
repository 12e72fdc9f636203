"""What a model knows of items and users without learning it."""

from typing import NamedTuple

import numpy as np
import tensorflow as tf

from dinflow.training.data.batches import Batch, Description
from dinflow.training.data.features import PADDING, UNLISTED, Features


class Found(NamedTuple):
    """A batch's slots are its candidates, then each history."""

    rows: tf.Tensor  # [items, columns]: rows of the embedding table for the id, each feature, then the categories
    slots: tf.Tensor  # each slot's place in `rows`
    keys: tf.Tensor  # [slots, columns]: equal where items share an id, a feature or a category; -1 if it is unknown


class Catalogue(tf.Module):
    def __init__(self, features: Features) -> None:
        super().__init__()
        items, users = features.items, features.users
        item_rows = np.column_stack([features.item_id_rows, items.rows, features.item_categories])
        keys = np.arange(len(features.occurrences), dtype=np.int32)
        keys[[PADDING, *(field.unknown for field in features.fields)]] = -1
        # Variables, because constants of this size would be copied into every graph.
        self.item_rows, self.item_numbers, self.user_rows, self.user_numbers, self.row_keys = (
            tf.Variable(values, trainable=False)
            for values in (item_rows, items.numbers, users.rows, users.numbers, keys)
        )
        self.single_fields = 1 + items.rows.shape[1]
        self.item_fields = self.single_fields + (features.item_categories.shape[1] > 0)

    def listed(self, items: tf.Tensor) -> tf.Tensor:
        """A number past the listed items stands for one that is not listed, and that matches only itself."""
        return tf.where(items < self.item_rows.shape[0], items, UNLISTED)

    def describe(self, items: tf.Tensor) -> Description:
        return Description(*(tf.gather(table, self.listed(items)) for table in (self.item_rows, self.item_numbers)))

    def find(self, batch: Batch) -> Found:
        grids = [batch.candidates, *(kind.items for kind in batch.histories)]
        given = tf.concat([tf.reshape(grid, [-1]) for grid in grids], 0)
        if batch.described:
            own = tf.reshape(batch.described[0], [-1, self.item_rows.shape[1]])
            rows = tf.concat([own, self.describe(given[tf.size(batch.candidates) :]).rows], 0)
            slots = tf.range(tf.size(given))
        else:
            items, slots = tf.unique(self.listed(given))
            rows = tf.gather(self.item_rows, items)
        shared = tf.gather(tf.gather(self.row_keys, rows[:, 1:]), slots)
        return Found(rows, slots, tf.concat([tf.where(given > UNLISTED, given, -1)[:, None], shared], 1))

    def side_rows(self, batch: Batch) -> tf.Tensor:
        """[requests, side fields]: of the profile's and the context's categories."""
        return tf.concat([tf.gather(self.user_rows, batch.users), batch.context_rows], 1)

    def numbers(self, batch: Batch) -> tuple[tf.Tensor, tf.Tensor]:
        """Of each candidate, and of each request: raw, and NaN where missing."""
        of_item = (batch.described or self.describe(batch.candidates))[1]
        return of_item, tf.concat([tf.gather(self.user_numbers, batch.users), batch.context_numbers], 1)
