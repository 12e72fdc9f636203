"""The SavedModel: raw ids in, probabilities out."""

from pathlib import Path

import numpy as np
import tensorflow as tf

from dinflow.core.settings.data import Samples
from dinflow.training.data.batches import Batch, Behaviours
from dinflow.training.data.features import Features
from dinflow.training.data.vocabulary import Vocabulary
from dinflow.training.learner import Learner


def save_graph(learner: Learner, features: Features, limits: Samples, folder: Path) -> None:
    module = tf.Module()
    module.state = [learner.embedding, *learner.weights]
    module.items, module.users = _lookup(features.items.index), _lookup(features.users.index)
    module.context = [_lookup(vocabulary) for vocabulary in features.context_categories.values()]

    def score(inputs: dict[str, tf.Tensor]) -> tf.Tensor:
        def ragged(values: tf.Tensor, lengths: str) -> tf.RaggedTensor:
            return tf.RaggedTensor.from_row_lengths(values, inputs[lengths], validate=False)

        def behaviours(label: int, limit: int, recurrent: bool) -> Behaviours:
            wanted = ragged(inputs["history_labels"] == label, "history_lengths")
            places = tf.ragged.boolean_mask(ragged(tf.range(tf.size(history)), "history_lengths"), wanted)
            return _lay_out(places[:, -limit:] if limit else places[:, :0], history, inputs["history_times"], recurrent)

        history = module.items.lookup(inputs["history_items"])
        context = [table.lookup(inputs["categories"][:, n, None]) for n, table in enumerate(module.context)]
        batch = Batch(
            candidates=ragged(module.items.lookup(inputs["candidates"]), "candidate_counts").to_tensor(),
            users=module.users.lookup(inputs["users"]),
            times=inputs["times"],
            context_rows=tf.concat([tf.zeros([tf.size(inputs["users"]), 0], tf.int32), *context], 1),
            context_numbers=inputs["numbers"],
            taken=behaviours(1, limits.history, learner.model.recurrent),
            passed=behaviours(0, limits.passed_history, False),
        )
        return learner.probabilities(batch)

    flat = {tf.string: ["users", "candidates", "history_items"]}
    flat[tf.int64] = ["times", "candidate_counts", "history_lengths", "history_times", "history_labels"]
    signature = {name: tf.TensorSpec([None], dtype) for dtype, names in flat.items() for name in names}
    signature["categories"] = tf.TensorSpec([None, len(module.context)], tf.string)
    signature["numbers"] = tf.TensorSpec([None, len(features.context_scalers)], tf.float32)
    module.score = tf.function(score, input_signature=[signature], autograph=False)
    tf.saved_model.save(module, str(folder), signatures={})


def _lay_out(places: tf.RaggedTensor, items: tf.Tensor, times: tf.Tensor, recurrent: bool) -> Behaviours:
    """A lane for each request, or one step for all. One empty slot is added, so that no grid is without any."""
    if recurrent:
        grid = tf.transpose(tf.pad((places + 1).to_tensor(), [[0, 0], [0, 1]]))
        requests = tf.broadcast_to(tf.range(tf.shape(grid)[1]), tf.shape(grid))
    else:
        grid = tf.pad(places.values + 1, [[0, 1]])[None]
        requests = tf.pad(tf.cast(places.value_rowids(), tf.int32), [[0, 1]])[None]
    return Behaviours(tf.gather(tf.pad(items, [[1, 0]]), grid), tf.gather(tf.pad(times, [[1, 0]]), grid), requests)


def _lookup(vocabulary: Vocabulary) -> tf.lookup.StaticHashTable:
    # The empty text is how a missing value arrives; listing it also keeps the table from being empty.
    pairs = {"": vocabulary.unknown} | dict(
        zip(vocabulary.ids, range(vocabulary.unknown + 1, vocabulary.end), strict=True)
    )
    initializer = tf.lookup.KeyValueTensorInitializer(list(pairs), np.array(list(pairs.values()), np.int32))
    return tf.lookup.StaticHashTable(initializer, vocabulary.unknown)
