"""A ranker's SavedModel: raw ids in, probabilities out. Its two functions lay a batch out differently."""

from pathlib import Path

import numpy as np
import tensorflow as tf

from dinflow.training.data.batches import Batch
from dinflow.training.data.features import Features
from dinflow.training.data.window import Span
from dinflow.training.export.raw_requests import RawRequests, Tensors
from dinflow.training.fit.learner import Learner
from dinflow.training.layers.embedding import FixedInputs

CHUNK = 64  # candidates: few enough for a core's cache, and the only width that is compiled
SIDE_BY_SIDE = 4  # a loop's turns wait for each other, and one chunk keeps only one core busy


def save_graph(learner: Learner, features: Features, gate: Span, folder: Path) -> None:
    model, embedding = learner.model, learner.embedding
    embedding.catalogue.drop_before(gate.start)
    requests = RawRequests(features, embedding.catalogue, model.recurrent, features.statistics is not None)
    # With the newest statistics alone, the gate would be scoring its own labels.
    snapshots = tf.Variable(np.concatenate([features.statistics_at(time) for time in gate]), trainable=False)
    compiled = tf.function(lambda *given: model.answer(*given).values, jit_compile=True, autograph=False)

    def with_statistics(batch: Batch) -> Batch:
        snapshot = tf.cast(batch.times >= gate.end, tf.int32)[:, None] * features.items.index.end
        return batch._replace(statistics=tf.gather(snapshots, snapshot + embedding.catalogue.listed(batch.candidates)))

    def score_many(inputs: Tensors) -> Tensors:
        """Score any number of requests. Not compiled, because each new shape would take a second."""
        batch, places = requests.many(inputs)
        answer = learner.answer(with_statistics(batch))
        return {"scores": tf.sigmoid(answer.values), "attention": answer.attention, "places": places}

    def score_one(inputs: Tensors) -> Tensors:
        """Score one request with many candidates, compiled."""
        request = with_statistics(requests.one(inputs, SIDE_BY_SIDE * CHUNK))
        (vectors, fixed), count = embedding.inputs(request), tf.size(request.candidates)

        def logits(start: tf.Tensor) -> tf.Tensor:
            def own(grid: tf.Tensor) -> tf.Tensor:
                return tf.ensure_shape(grid[:, start : start + CHUNK], [1, CHUNK, *grid.shape[2:]])

            items, keys = (
                tf.concat([slots[start : start + CHUNK], slots[count:]], 0) for slots in (vectors.items, fixed.keys)
            )
            batch = request._replace(candidates=own(request.candidates), statistics=(), described=())
            return compiled(batch, vectors._replace(items=items), FixedInputs(own(fixed.numbers), keys))

        def side_by_side(start: tf.Tensor) -> tf.Tensor:
            return tf.concat([logits(start + n * CHUNK) for n in range(SIDE_BY_SIDE)], 1)

        chunks = tf.map_fn(side_by_side, tf.range(0, count, SIDE_BY_SIDE * CHUNK), fn_output_signature=tf.float32)
        return {"scores": tf.sigmoid(tf.reshape(chunks, [1, -1]))}

    state = [embedding, snapshots, *(variable.value for variable in model.variables)]
    requests.save(folder, state=state, score_many=requests.traced(score_many), score_one=requests.traced(score_one))
