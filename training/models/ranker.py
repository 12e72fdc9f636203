"""What all rankers share: the four input groups and the tower. They differ in how they sum up a history."""

from typing import ClassVar

import keras
import tensorflow as tf

from dinflow.core.settings.learning import Training
from dinflow.training.data.batches import Batch
from dinflow.training.layers.embedding import Embedding, Vectors, per_candidate
from dinflow.training.layers.history import GAP_BUCKETS, HALF_LIVES, History
from dinflow.training.layers.perceptron import Perceptron, dense

ACTIVITY_SIZE = 3 * (1 + len(HALF_LIVES))


class Ranker(keras.layers.Layer):
    recurrent: ClassVar[bool] = False
    """Whether each history must run down one lane of the batch's grid."""

    def __init__(self, embedding: Embedding, settings: Training) -> None:
        super().__init__()
        self.gap = dense(GAP_BUCKETS, embedding.item_size, use_bias=False)
        self.gap.kernel.assign(tf.zeros_like(self.gap.kernel))
        inputs = 5 * embedding.item_size + embedding.side_size + embedding.number_size + ACTIVITY_SIZE
        self.first = dense(inputs, settings.tower[0])
        self.tower = Perceptron(settings.tower)

    def interest(
        self, candidates: tf.Tensor, behaviours: tf.Tensor, history: History, training: bool
    ) -> tuple[tf.Tensor, tf.Tensor]:
        """The user's interest as each candidate sees it, [requests, candidates, size], and any extra loss."""
        raise NotImplementedError

    def logits(self, batch: Batch, vectors: Vectors, numbers: tf.Tensor, training: bool) -> tuple[tf.Tensor, tf.Tensor]:
        """[requests, candidates], and the model's extra loss."""
        taken, passed = History(batch, batch.taken, vectors.taken), History(batch, batch.passed, vectors.passed)
        candidates = vectors.candidates
        interest, extra_loss = self.interest(candidates, taken.vectors + self.gap(taken.gaps()), taken, training)
        inputs = [
            candidates,
            interest,
            candidates * interest,
            candidates * taken.mean()[:, None],
            candidates * passed.mean()[:, None],
            numbers,
            per_candidate(tf.concat([vectors.side, _activity(taken, passed)], -1), batch),
        ]
        sums = tf.tensordot(tf.concat(inputs, -1), self.first.kernel, 1) + self.first.bias
        return self.tower(sums, tf.cast(batch.candidates > 0, tf.float32), training=training), extra_loss


def _activity(taken: History, passed: History) -> tf.Tensor:
    """How much the user took and passed over lately, and the click rates that follow."""
    positives, negatives = taken.recent_counts(), passed.recent_counts()
    balance = (positives - negatives) / (positives + negatives + 1)
    return tf.concat([tf.math.log1p(positives) / 2, tf.math.log1p(negatives) / 2, balance], -1)
