"""A ranker's SavedModel: raw ids in, probabilities out. Its two functions lay a batch out differently."""

from pathlib import Path
from typing import Any

import numpy as np
import tensorflow as tf

from dinflow.signals.values import SIZE
from dinflow.training.data.batches import Batch
from dinflow.training.data.features import Features
from dinflow.training.data.window import Span
from dinflow.training.export.raw_requests import RawRequests, Tensors
from dinflow.training.fit.learner import Learner
from dinflow.training.layers.embedding import FixedInputs, Vectors
from dinflow.training.layers.signal_tower import SignalTower, tower_inputs

CHUNK = 64  # candidates: few enough for a core's cache, and the only width that is compiled
SIDE_BY_SIDE = 4  # a loop's turns wait for each other, and one chunk keeps only one core busy


def save_graph(
    learner: Learner, features: Features, gate: Span, folder: Path, tower: SignalTower | None = None
) -> None:
    """With a tower, both functions take the flat candidates' signals too."""
    model, embedding = learner.model, learner.embedding
    embedding.catalogue.drop_before(gate.start)
    requests = RawRequests(features, embedding.catalogue, model.recurrent, features.statistics is not None)
    # With the newest statistics alone, the gate would be scoring its own labels.
    snapshots = tf.Variable(np.concatenate([features.statistics_at(time) for time in gate]), trainable=False)

    def values_and_numbers(batch: Batch, vectors: Vectors, fixed: FixedInputs) -> tuple[tf.Tensor, tf.Tensor]:
        answer = model.answer(batch, vectors, fixed)
        return answer.values, answer.numbers

    def probabilities(logits: tf.Tensor, numbers: tf.Tensor, batch: Batch, *signals: tf.Tensor) -> tf.Tensor:
        """A candidate whose signals are NaN keeps the ranker's own logit."""
        if tower:
            real = tf.where(batch.candidates > 0)
            own = tf.gather_nd(logits, real)
            joined = tower(own, tower_inputs(signals[0], tf.gather_nd(numbers, real)))
            logits = tf.tensor_scatter_nd_update(logits, real, tf.where(tf.math.is_nan(signals[0][:, 0]), own, joined))
        return tf.sigmoid(logits)

    compiled = tf.function(values_and_numbers, jit_compile=True, autograph=False)

    def with_statistics(batch: Batch) -> Batch:
        snapshot = tf.cast(batch.times >= gate.end, tf.int32)[:, None] * features.items.index.end
        return batch._replace(statistics=tf.gather(snapshots, snapshot + embedding.catalogue.listed(batch.candidates)))

    def score_many(inputs: Tensors, *signals: tf.Tensor) -> Tensors:
        """Score any number of requests. Not compiled, because each new shape would take a second."""
        batch, places = requests.many(inputs)
        answer = learner.answer(with_statistics(batch))
        scores = probabilities(answer.values, answer.numbers, batch, *signals)
        return {"scores": scores, "attention": answer.attention, "places": places}

    def score_one(inputs: Tensors, *signals: tf.Tensor) -> Tensors:
        """Score one request with many candidates, compiled."""
        request = with_statistics(requests.one(inputs, SIDE_BY_SIDE * CHUNK))
        (vectors, fixed), count = embedding.inputs(request), tf.size(request.candidates)

        def chunk(start: tf.Tensor) -> Any:
            def own(grid: tf.Tensor) -> tf.Tensor:
                return tf.ensure_shape(grid[:, start : start + CHUNK], [1, CHUNK, *grid.shape[2:]])

            items, keys = (
                tf.concat([slots[start : start + CHUNK], slots[count:]], 0) for slots in (vectors.items, fixed.keys)
            )
            batch = request._replace(candidates=own(request.candidates), statistics=(), described=())
            return compiled(batch, vectors._replace(items=items), FixedInputs(own(fixed.numbers), keys))

        def side_by_side(start: tf.Tensor) -> tuple[tf.Tensor, ...]:
            chunks = [chunk(start + n * CHUNK) for n in range(SIDE_BY_SIDE)]
            return tuple(tf.concat(parts, 1) for parts in zip(*chunks, strict=True))

        starts = tf.range(0, count, SIDE_BY_SIDE * CHUNK)
        logits, numbers = tf.map_fn(side_by_side, starts, fn_output_signature=(tf.float32, tf.float32))
        logits, numbers = tf.reshape(logits, [1, -1]), tf.reshape(numbers, [1, -1, model.number_size])
        return {"scores": probabilities(logits, numbers, request, *signals)}

    state = [embedding, snapshots, *(variable.value for variable in model.variables), *filter(None, [tower])]
    more = [tf.TensorSpec([None, SIZE])] if tower else []
    functions = {each.__name__: requests.traced(each, *more) for each in (score_many, score_one)}
    requests.save(folder, state=state, **functions)
