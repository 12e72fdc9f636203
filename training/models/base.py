"""The base model of the DIN paper: behaviours are summed, and a tower scores. DIN and DIEN pool differently."""

import tensorflow as tf

from dinflow.settings.learning import TrainingSettings
from dinflow.training.layers.embedding import Embedding
from dinflow.training.layers.history import RECENCY_SIZE, History
from dinflow.training.layers.perceptron import Perceptron, dense
from dinflow.training.models.ranker import Inputs, ModelOutput, Ranker


class Base(Ranker):
    def __init__(self, embedding: Embedding, settings: TrainingSettings) -> None:
        super().__init__(embedding, settings)
        self.recency = self.add_weight(shape=(RECENCY_SIZE, self.item_size), initializer="zeros")
        inputs = (3 + 2 * self.kinds) * self.item_size + embedding.side_fields * embedding.size + self.number_size
        self.first = dense(inputs, settings.tower[0])
        self.tower = Perceptron(settings.tower, settings.activation, settings.dropout)

    def interest(self, candidates: tf.Tensor, behaviours: tf.Tensor, history: History, training: bool) -> ModelOutput:
        """Pool the behaviours into the user's interest for each candidate, [requests, candidates, size]."""
        return ModelOutput(history.total(behaviours)[:, None] + tf.zeros_like(candidates), history.pairs)

    def rank(self, inputs: Inputs, training: bool) -> ModelOutput:
        candidates, taken = inputs.candidates, inputs.histories[0]
        interest = self.interest(candidates, taken.vectors + taken.recency() @ self.recency, taken, training)
        summaries = [history.summary()[:, None] + tf.zeros_like(candidates) for history in inputs.histories]
        joined = [
            candidates,
            interest.values,
            candidates * interest.values,
            *summaries,
            *(candidates * summary for summary in summaries),
            inputs.side,
            inputs.numbers,
        ]
        sums = tf.tensordot(tf.concat(joined, -1), self.first.kernel, 1) + self.first.bias
        return interest._replace(values=self.tower(sums, inputs.real, training=training))
