"""The interface of a ranker, and the inputs that all of them are given."""

from typing import ClassVar, NamedTuple

import keras
import tensorflow as tf

from dinflow.settings.learning import TrainingSettings
from dinflow.training.data.batches import Batch
from dinflow.training.layers import counters
from dinflow.training.layers.embedding import Embedding, FixedInputs, Vectors, per_candidate
from dinflow.training.layers.history import History, split_slots


class Inputs(NamedTuple):
    candidates: tf.Tensor  # [requests, candidates, item size]
    real: tf.Tensor  # [requests, candidates], 0 for padding
    histories: list[History]  # taken, then passed over if the log has that
    side: tf.Tensor  # [requests, candidates, side size]: profile and context
    numbers: tf.Tensor  # [requests, candidates, number size]


class ModelOutput(NamedTuple):
    values: tf.Tensor
    attention: tf.Tensor  # [slots, candidates]: the weight of each behaviour that was taken
    extra_loss: tf.Tensor | float = 0.0  # for each sample
    numbers: tf.Tensor | None = None  # those of the inputs, which the signal tower gets too


class Ranker(keras.layers.Layer):
    recurrent: ClassVar[bool] = False
    """Whether each history must run down one lane of the batch's grid."""
    extra_width: ClassVar[int] = 0
    """Columns of the embedding table beyond `embedding_size`."""

    def __init__(self, embedding: Embedding, settings: TrainingSettings) -> None:
        super().__init__()
        self.item_size = embedding.item_fields * embedding.size
        self.kinds = len(embedding.history_limits)
        self.number_size = embedding.number_size + counters.counter_size(self.kinds, embedding.item_fields)
        self._limits, self._single_fields = embedding.history_limits, embedding.single_fields

    def rank(self, inputs: Inputs, training: bool) -> ModelOutput:
        """Score the candidates as logits, [requests, candidates]."""
        raise NotImplementedError

    def answer(self, batch: Batch, vectors: Vectors, fixed: FixedInputs, training: bool = False) -> ModelOutput:
        candidates, candidate_keys, histories = split_slots(batch, vectors.items, fixed.keys)
        numbers = [
            fixed.numbers,
            per_candidate(counters.activity(histories, self._limits), batch),
            counters.matches(histories, candidate_keys, self._single_fields),
        ]
        real = tf.cast(batch.candidates > 0, tf.float32)
        side = per_candidate(vectors.side, batch)
        inputs = Inputs(candidates, real, histories, side, tf.concat(numbers, -1))
        return self.rank(inputs, training)._replace(numbers=inputs.numbers)
