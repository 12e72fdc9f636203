"""The SavedModel: raw ids in, probabilities out."""

from pathlib import Path

import numpy as np
import tensorflow as tf

from dinflow.training.data.batches import Batch, Behaviours
from dinflow.training.data.vocabulary import Vocabulary
from dinflow.training.trainer import Trainer


def save_graph(trainer: Trainer, folder: Path) -> None:
    learner, features, gate = trainer.learner, trainer.features, trainer.split.gate
    module = tf.Module()
    module.state = [learner.embedding, *(variable.value for variable in learner.model.variables)]
    # With the newest statistics alone, the gate would be scoring its own labels.
    module.statistics = tf.Variable(np.concatenate([features.statistics_at(time) for time in gate]), trainable=False)
    module.items, module.users = _lookup(features.items.index), _lookup(features.users.index)
    module.context = [_lookup(vocabulary) for vocabulary in features.context_categories.values()]

    def score(inputs: dict[str, tf.Tensor]) -> dict[str, tf.Tensor]:
        def ragged(values: tf.Tensor, lengths: str) -> tf.RaggedTensor:
            return tf.RaggedTensor.from_row_lengths(values, inputs[lengths], validate=False)

        def newest(label: int, limit: int) -> tuple[tf.Tensor, tf.Tensor]:
            wanted = ragged(inputs["history_labels"] == label, "history_lengths")
            places = tf.ragged.boolean_mask(ragged(tf.range(tf.size(history)), "history_lengths"), wanted)
            return _lay_out(places[:, -limit:], learner.model.recurrent and label == 1)

        history = module.items.lookup(inputs["history_items"])
        context = [table.lookup(inputs["categories"][:, n, None]) for n, table in enumerate(module.context)]
        grids = [newest(label, limit) for label, limit in zip((1, 0), features.history_limits, strict=False)]
        padded = [tf.pad(values, [[1, 0]]) for values in (history, inputs["history_times"])]
        candidates = ragged(module.items.lookup(inputs["candidates"]), "candidate_counts").to_tensor()
        newer = tf.cast(inputs["times"] >= gate.end, tf.int32)[:, None]
        batch = Batch(
            candidates=candidates,
            statistics=tf.gather(module.statistics, candidates + newer * features.items.index.end),
            users=module.users.lookup(inputs["users"]),
            times=inputs["times"],
            context_rows=tf.concat([tf.zeros([tf.size(inputs["users"]), 0], tf.int32), *context], 1),
            context_numbers=inputs["numbers"],
            histories=tuple(Behaviours(*(tf.gather(values, grid) for values in padded), of) for grid, of in grids),
        )
        answer = learner.answer(batch)
        places = tf.reshape(grids[0][0], [-1]) - 1
        return {"scores": tf.sigmoid(answer.values), "attention": answer.attention, "places": places}

    flat = {tf.string: ["users", "candidates", "history_items"]}
    flat[tf.int64] = ["times", "candidate_counts", "history_lengths", "history_times", "history_labels"]
    signature = {name: tf.TensorSpec([None], dtype) for dtype, names in flat.items() for name in names}
    signature["categories"] = tf.TensorSpec([None, len(module.context)], tf.string)
    signature["numbers"] = tf.TensorSpec([None, len(features.context_scalers)], tf.float32)
    module.score = tf.function(score, input_signature=[signature], autograph=False)
    tf.saved_model.save(module, str(folder), signatures={})


def _lay_out(places: tf.RaggedTensor, recurrent: bool) -> tuple[tf.Tensor, tf.Tensor]:
    """Each slot's behaviour, counted from 1, and its request. One empty slot is added, so that every grid has one."""
    if recurrent:
        grid = tf.transpose(tf.pad((places + 1).to_tensor(), [[0, 0], [0, 1]]))
        requests = tf.broadcast_to(tf.range(tf.shape(grid)[1]), tf.shape(grid))
    else:
        grid = tf.pad(places.values + 1, [[0, 1]])[None]
        requests = tf.pad(tf.cast(places.value_rowids(), tf.int32), [[0, 1]])[None]
    return grid, requests


def _lookup(vocabulary: Vocabulary) -> tf.lookup.StaticHashTable:
    # The empty text is how a missing value arrives; listing it also keeps the table from being empty.
    pairs = {"": vocabulary.unknown} | dict(
        zip(vocabulary.ids, range(vocabulary.unknown + 1, vocabulary.end), strict=True)
    )
    initializer = tf.lookup.KeyValueTensorInitializer(list(pairs), np.array(list(pairs.values()), np.int32))
    return tf.lookup.StaticHashTable(initializer, vocabulary.unknown)
