"""The part of a SavedModel that every registered model has: from requests in raw ids to a batch."""

import shutil
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import tensorflow as tf

from dinflow.training.data.batches import Batch, Behaviours, Description
from dinflow.training.data.features import PADDING, UNLISTED, Features
from dinflow.training.data.vocabulary import Vocabulary
from dinflow.training.fit.checkpoint import ARCHIVE
from dinflow.training.layers.catalogue import Catalogue

Tensors = dict[str, tf.Tensor]
Grid = tuple[tf.Tensor, tf.Tensor]
"""Each slot's behaviour, counted from 1 in the flat histories or else 0, and its request."""


class RawRequests(tf.Module):
    def __init__(self, features: Features, catalogue: Catalogue, recurrent: bool, lists_all_items: bool) -> None:
        super().__init__()
        self._catalogue, self._recurrent, self._lists_all_items = catalogue, recurrent, lists_all_items
        self._limits, self._item_count = tuple(features.history_limits), features.items.index.end
        self._items, self._users = _lookup(features.items.index), _lookup(features.users.index)
        self.item_ids = self._items._initializer.ids
        """A warm start reads them by this name."""
        self._context = [_lookup(vocabulary) for vocabulary in features.context_categories.values()]
        self._properties = [_lookup(vocabulary) for vocabulary in features.item_fields[1:]]
        self._context_numbers = len(features.context_scalers)

    def traced(self, function: Callable[..., Any], *more: tf.TensorSpec) -> Any:
        """Trace a function of the flat inputs that `pyfunc.py` makes, and of `more`."""
        flat = {tf.string: ["users", "candidates", "history_items"]}
        flat[tf.int64] = [
            "times",
            "candidate_counts",
            "history_lengths",
            "history_times",
            "history_labels",
            "described",
        ]
        signature = {name: tf.TensorSpec([None], dtype) for dtype, names in flat.items() for name in names}
        category_columns = self._catalogue.item_rows.shape[1] - self._catalogue.single_fields
        widths = {
            "categories": (len(self._context), tf.string),
            "numbers": (self._context_numbers, tf.float32),
            "item_values": (self._catalogue.single_fields - 1, tf.string),
            "item_categories": (None if category_columns else 0, tf.string),
            "item_numbers": (self._catalogue.item_numbers.shape[1], tf.float32),
        }
        signature |= {name: tf.TensorSpec([None, width], dtype) for name, (width, dtype) in widths.items()}
        return tf.function(function, input_signature=[signature, *more], autograph=False)

    def save(self, folder: Path, **members: Any) -> None:
        """Save a compressed SavedModel. `members` are the traced functions, and all else that they read."""
        module = tf.Module()
        for name, member in (members | {"requests": self}).items():
            setattr(module, name, member)
        # Without gradients, which take longer to trace than the model itself.
        options = tf.saved_model.SaveOptions(experimental_custom_gradients=False)
        with TemporaryDirectory() as scratch:
            tf.saved_model.save(module, scratch, {}, options)
            shutil.make_archive(str((folder / ARCHIVE).with_suffix("")), "zip", scratch)

    def many(self, inputs: Tensors) -> tuple[Batch, tf.Tensor]:
        """Batch any number of requests. Also returns each taken slot's place in the flat histories."""
        owners = tf.repeat(tf.range(tf.size(inputs["users"])), inputs["history_lengths"])
        grids = []
        for label, limit in zip((1, 0), self._limits, strict=False):
            places = tf.where(inputs["history_labels"] == label)[:, 0]
            requests = tf.gather(owners, places)
            newer = tf.searchsorted(requests, requests, "right") - tf.range(tf.size(requests)) - 1
            places, requests = (tf.boolean_mask(values, newer < limit) for values in (places + 1, requests))
            grids.append(self._grid(label, places, requests, tf.size(inputs["users"])))
        counts = inputs["candidate_counts"]
        columns = tf.range(tf.reduce_max(counts))
        chosen = tf.where(columns < counts[:, None], tf.cumsum(counts, exclusive=True)[:, None] + columns + 1, 0)
        return self._batch(inputs, grids, chosen), tf.reshape(grids[0][0], [-1]) - 1

    def one(self, inputs: Tensors, multiple: int) -> Batch:
        """Batch one request. Its histories have one of two shapes, and its candidates are padded."""
        grids = []
        for label, limit in zip((1, 0), self._limits, strict=False):
            places = tf.where(inputs["history_labels"] == label)[-limit:, 0] + 1
            short = limit // 4 + 1 if label == 1 else limit
            places = tf.pad(places, [[0, tf.where(tf.size(places) > short, limit, short) - tf.size(places)]])
            grid = places[:, None] if self._recurrent and label == 1 else places[None]
            grids.append((grid, tf.zeros_like(grid, tf.int32)))
        count = tf.size(inputs["candidates"])
        return self._batch(inputs, grids, tf.pad(tf.range(1, count + 1), [[0, -count % multiple]])[None])

    def _grid(self, label: int, places: tf.Tensor, requests: tf.Tensor, count: tf.Tensor) -> Grid:
        """Lay histories out in a lane each, or all in one step. Every grid gets one empty slot."""
        if not (self._recurrent and label == 1):
            return tf.pad(places, [[0, 1]])[None], tf.pad(requests, [[0, 1]])[None]
        steps = tf.range(tf.size(requests)) - tf.searchsorted(requests, requests)
        grid = tf.scatter_nd(tf.stack([steps, requests], 1), places, [tf.maximum(tf.reduce_max(steps), 0) + 1, count])
        return grid, tf.broadcast_to(tf.range(count), tf.shape(grid))

    def _batch(self, inputs: Tensors, grids: list[Grid], chosen: tf.Tensor) -> Batch:
        """Build the batch. `chosen` is [requests, candidates]: flat places counted from 1, or else 0."""
        flat = self._number_items(inputs["history_items"]), inputs["history_times"]
        items, times, candidates = (
            tf.pad(each, [[1, 0]]) for each in (*flat, self._number_items(inputs["candidates"]))
        )
        context = [table.lookup(inputs["categories"][:, n, None]) for n, table in enumerate(self._context)]
        return Batch(
            candidates=tf.gather(candidates, chosen),
            statistics=None,
            users=self._users.lookup(inputs["users"]),
            times=inputs["times"],
            context_rows=tf.concat([tf.zeros([tf.size(inputs["users"]), 0], tf.int32), *context], 1),
            context_numbers=inputs["numbers"],
            histories=tuple(Behaviours(tf.gather(items, grid), tf.gather(times, grid), of) for grid, of in grids),
            described=Description(*(tf.gather(each, chosen) for each in self._describe(candidates, inputs))),
        )

    def _number_items(self, ids: tf.Tensor) -> tf.Tensor:
        """Look up item ids. Where training lists all items, a newer one gets a hash, to match itself."""
        numbers = self._items.lookup(ids)
        if not self._lists_all_items:
            return numbers
        own = self._item_count + tf.cast(tf.strings.to_hash_bucket_fast(ids, 2**30), tf.int32)
        return tf.where((numbers == UNLISTED) & (ids != ""), own, numbers)

    def _describe(self, candidates: tf.Tensor, inputs: Tensors) -> Description:
        """The catalogue's description, with every value that the request gives in its place."""
        times = tf.pad(tf.repeat(inputs["times"], inputs["candidate_counts"]), [[1, 0]])
        rows, numbers = self._catalogue.describe(candidates, times)
        places, singles = inputs["described"][:, None] + 1, self._catalogue.single_fields
        if self._properties:
            listed = tf.gather_nd(rows, places)
            columns = [listed[:, :1]]
            for n, table in enumerate(self._properties[: singles - 1]):
                values = inputs["item_values"][:, n, None]
                columns.append(tf.where(values == "", listed[:, n + 1, None], table.lookup(values)))
            if width := rows.shape[1] - singles:
                names = tf.pad(inputs["item_categories"], [[0, 0], [0, width]])[:, :width]
                given = tf.where(names == "", PADDING, self._properties[-1].lookup(names))
                columns.append(tf.where(names[:, :1] == "", listed[:, singles:], given))
            rows = tf.tensor_scatter_nd_update(rows, places, tf.concat(columns, 1))
        if numbers.shape[1]:
            given = inputs["item_numbers"]
            given = tf.where(tf.math.is_nan(given), tf.gather_nd(numbers, places), given)
            numbers = tf.tensor_scatter_nd_update(numbers, places, given)
        return Description(rows, numbers)


class _Ids(tf.lookup.KeyValueTensorInitializer):
    """Fills a table from a variable. A constant could not be read back without loading the whole graph."""

    def __init__(self, vocabulary: Vocabulary) -> None:
        super().__init__([""], [0])
        # The empty text is how a missing value arrives; listing it also keeps the table from being empty.
        self.ids = self._track_trackable(tf.Variable(np.array(["", *vocabulary.ids], object), trainable=False), "ids")
        self._first = vocabulary.unknown

    def initialize(self, table: tf.lookup.StaticHashTable) -> Any:
        numbers = self._first + tf.range(tf.size(self.ids))
        return tf.raw_ops.LookupTableImportV2(table_handle=table.resource_handle, keys=self.ids, values=numbers)


def _lookup(vocabulary: Vocabulary) -> tf.lookup.StaticHashTable:
    return tf.lookup.StaticHashTable(_Ids(vocabulary), vocabulary.unknown)
