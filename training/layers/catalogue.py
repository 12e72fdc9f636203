"""What a model knows of items and users without learning it."""

from typing import NamedTuple

import numpy as np
import tensorflow as tf

from dinflow.training.data.batches import Batch, Description
from dinflow.training.data.features import PADDING, UNLISTED, Features
from dinflow.training.layers.timeline import Timeline, shrinkable


class ItemRows(NamedTuple):
    """The table rows of a batch's slots, which are its candidates and then each history."""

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
        self.item_rows, self.item_numbers, self.user_rows, self.user_numbers, self.row_keys = map(
            shrinkable, (item_rows, items.numbers, users.rows, users.numbers, keys)
        )
        self.items, self.users = Timeline(items), Timeline(users)
        self.single_fields = 1 + items.rows.shape[1]
        self.item_fields = self.single_fields + (features.item_categories.shape[1] > 0)

    def drop_before(self, time: int) -> None:
        """Drop older entries. Earlier requests then see what those of that time do."""
        self.items.drop_before(time, [self.item_rows, self.item_numbers])
        self.users.drop_before(time, [self.user_rows, self.user_numbers])

    def listed(self, items: tf.Tensor) -> tf.Tensor:
        return self.items.listed(items)

    def describe(self, items: tf.Tensor, times: tf.Tensor) -> Description:
        """Describe the items as they were known at those times."""
        entries = self.items.entries(items, times)
        return Description(tf.gather(self.item_rows, entries), tf.gather(self.item_numbers, entries))

    def find(self, batch: Batch) -> ItemRows:
        grids = [(batch.candidates, batch.times[:, None])]
        grids += [(kind.items, tf.gather(batch.times, kind.requests)) for kind in batch.histories]
        given = tf.concat([tf.reshape(grid, [-1]) for grid, _ in grids], 0)
        entries = self.listed(given)
        if self.items.has_past:
            entries = tf.concat([tf.reshape(self.items.entries(*grid), [-1]) for grid in grids], 0)
        if batch.described:
            own = tf.reshape(batch.described[0], [-1, self.item_rows.shape[1]])
            rows = tf.concat([own, tf.gather(self.item_rows, entries[tf.size(batch.candidates) :])], 0)
            slots = tf.range(tf.size(given))
        else:
            items, slots = tf.unique(entries)
            rows = tf.gather(self.item_rows, items)
        shared = tf.gather(tf.gather(self.row_keys, rows[:, 1:]), slots)
        return ItemRows(rows, slots, tf.concat([tf.where(given > UNLISTED, given, -1)[:, None], shared], 1))

    def side_rows(self, batch: Batch) -> tf.Tensor:
        """[requests, side fields]: of the profile's and the context's categories."""
        return tf.concat([tf.gather(self.user_rows, self._profiles(batch)), batch.context_rows], 1)

    def numbers(self, batch: Batch) -> tuple[tf.Tensor, tf.Tensor]:
        """The numeric inputs of each candidate and of each request: raw, and NaN where missing."""
        of_item = (batch.described or self.describe(batch.candidates, batch.times[:, None]))[1]
        return of_item, tf.concat([tf.gather(self.user_numbers, self._profiles(batch)), batch.context_numbers], 1)

    def _profiles(self, batch: Batch) -> tf.Tensor:
        return self.users.entries(batch.users, batch.times)
