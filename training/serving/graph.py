"""The SavedModel: raw ids in, probabilities out. Its two functions lay a batch out differently for the one model."""

from pathlib import Path

import numpy as np
import tensorflow as tf

from dinflow.training.data.batches import Batch, Behaviours
from dinflow.training.data.features import UNLISTED, Features
from dinflow.training.data.vocabulary import Vocabulary
from dinflow.training.data.window import Span
from dinflow.training.learner import Learner

CHUNK = 128  # candidates: few enough for a core's cache, and the only width that is compiled

Tensors = dict[str, tf.Tensor]
Grid = tuple[tf.Tensor, tf.Tensor]
"""Each slot's behaviour, counted from 1 in the flat histories or else 0, and its request."""


def save_graph(learner: Learner, features: Features, gate: Span, folder: Path) -> None:
    graph = _Graph(learner, features, gate)
    flat = {tf.string: ["users", "candidates", "history_items"]}
    flat[tf.int64] = ["times", "candidate_counts", "history_lengths", "history_times", "history_labels"]
    signature = {name: tf.TensorSpec([None], dtype) for dtype, names in flat.items() for name in names}
    signature["categories"] = tf.TensorSpec([None, len(features.context_categories)], tf.string)
    signature["numbers"] = tf.TensorSpec([None, len(features.context_scalers)], tf.float32)
    module = tf.Module()
    module.state = graph.state
    module.score_many = tf.function(graph.score_many, input_signature=[signature], autograph=False)
    module.score_one = tf.function(graph.score_one, input_signature=[signature], autograph=False)
    # Without gradients, which take longer to trace than the model itself.
    tf.saved_model.save(module, str(folder), {}, tf.saved_model.SaveOptions(experimental_custom_gradients=False))


class _Graph:
    def __init__(self, learner: Learner, features: Features, gate: Span) -> None:
        self._learner = learner
        self._kinds = list(zip((1, 0), features.history_limits, strict=False))
        # With the newest statistics alone, the gate would be scoring its own labels.
        self._statistics = tf.Variable(np.concatenate([features.statistics_at(time) for time in gate]), trainable=False)
        self._newest_from, self._item_count = gate.end, features.items.index.end
        self._items, self._users = _lookup(features.items.index), _lookup(features.users.index)
        self._tells_items_apart = features.statistics is not None
        self._context = [_lookup(vocabulary) for vocabulary in features.context_categories.values()]
        weights = [self._learner.embedding, *(variable.value for variable in self._learner.model.variables)]
        self.state = [*weights, self._statistics, self._items, self._users, *self._context]

    def score_many(self, inputs: Tensors) -> Tensors:
        """Any number of requests. Not compiled, because each new shape would take a second."""
        owners = tf.repeat(tf.range(tf.size(inputs["users"])), inputs["history_lengths"])
        grids = []
        for label, limit in self._kinds:
            places = tf.where(inputs["history_labels"] == label)[:, 0]
            requests = tf.gather(owners, places)
            newer = tf.searchsorted(requests, requests, "right") - tf.range(tf.size(requests)) - 1
            places, requests = (tf.boolean_mask(values, newer < limit) for values in (places + 1, requests))
            grids.append(self._grid(label, places, requests, tf.size(inputs["users"])))
        candidates = self._number_items(inputs["candidates"])
        candidates = tf.RaggedTensor.from_row_lengths(candidates, inputs["candidate_counts"], validate=False)
        answer = self._learner.answer(self._with_candidates(self._requests(inputs, grids), candidates.to_tensor()))
        places = tf.reshape(grids[0][0], [-1]) - 1
        return {"scores": tf.sigmoid(answer.values), "attention": answer.attention, "places": places}

    def score_one(self, inputs: Tensors) -> Tensors:
        """One request with many candidates, compiled. Padding keeps the shapes to two."""
        grids = []
        for label, limit in self._kinds:
            places = tf.where(inputs["history_labels"] == label)[-limit:, 0] + 1
            short = limit // 4 + 1 if label == 1 else limit
            places = tf.pad(places, [[0, tf.where(tf.size(places) > short, limit, short) - tf.size(places)]])
            grid = places[:, None] if self._learner.model.recurrent and label == 1 else places[None]
            grids.append((grid, tf.zeros_like(grid, tf.int32)))
        request, candidates = self._requests(inputs, grids), self._number_items(inputs["candidates"])
        chunks = tf.reshape(tf.pad(candidates, [[0, -tf.size(candidates) % CHUNK]]), [-1, 1, CHUNK])
        model, embedding = self._learner.model, self._learner.embedding
        compiled = tf.function(lambda *given: model.answer(*given).values, jit_compile=True, autograph=False)

        def logits(chunk: tf.Tensor) -> tf.Tensor:
            batch = self._with_candidates(request, chunk)
            return compiled(batch, *embedding.inputs(batch))

        return {"scores": tf.sigmoid(tf.reshape(tf.map_fn(logits, chunks, fn_output_signature=tf.float32), [1, -1]))}

    def _number_items(self, ids: tf.Tensor) -> tf.Tensor:
        """Training on impressions lists every item, so one that is newer must also match itself in a history."""
        numbers = self._items.lookup(ids)
        if not self._tells_items_apart:
            return numbers
        own = self._item_count + tf.cast(tf.strings.to_hash_bucket_fast(ids, 2**30), tf.int32)
        return tf.where((numbers == UNLISTED) & (ids != ""), own, numbers)

    def _grid(self, label: int, places: tf.Tensor, requests: tf.Tensor, count: tf.Tensor) -> Grid:
        """A lane for each request, or one step for all. One empty slot is added, so that every grid has one."""
        if not (self._learner.model.recurrent and label == 1):
            return tf.pad(places, [[0, 1]])[None], tf.pad(requests, [[0, 1]])[None]
        steps = tf.range(tf.size(requests)) - tf.searchsorted(requests, requests)
        grid = tf.scatter_nd(tf.stack([steps, requests], 1), places, [tf.maximum(tf.reduce_max(steps), 0) + 1, count])
        return grid, tf.broadcast_to(tf.range(count), tf.shape(grid))

    def _requests(self, inputs: Tensors, grids: list[Grid]) -> Batch:
        """A batch that still lacks its candidates."""
        history = self._number_items(inputs["history_items"]), inputs["history_times"]
        items, times = (tf.pad(values, [[1, 0]]) for values in history)
        context = [table.lookup(inputs["categories"][:, n, None]) for n, table in enumerate(self._context)]
        return Batch(
            candidates=None,
            statistics=None,
            users=self._users.lookup(inputs["users"]),
            times=inputs["times"],
            context_rows=tf.concat([tf.zeros([tf.size(inputs["users"]), 0], tf.int32), *context], 1),
            context_numbers=inputs["numbers"],
            histories=tuple(Behaviours(tf.gather(items, grid), tf.gather(times, grid), of) for grid, of in grids),
        )

    def _with_candidates(self, batch: Batch, candidates: tf.Tensor) -> Batch:
        snapshot = tf.cast(batch.times >= self._newest_from, tf.int32)[:, None] * self._item_count
        statistics = tf.gather(self._statistics, snapshot + self._learner.embedding.listed(candidates))
        return batch._replace(candidates=candidates, statistics=statistics)


def _lookup(vocabulary: Vocabulary) -> tf.lookup.StaticHashTable:
    # The empty text is how a missing value arrives; listing it also keeps the table from being empty.
    numbers = np.arange(vocabulary.unknown, vocabulary.end, dtype=np.int32)
    initializer = tf.lookup.KeyValueTensorInitializer(np.array(["", *vocabulary.ids], object), numbers)
    return tf.lookup.StaticHashTable(initializer, vocabulary.unknown)
