"""Deep Interest Evolution Network (Zhou et al., AAAI 2019): interests extracted, then followed through time."""

import tensorflow as tf

from dinflow.settings.learning import TrainingSettings
from dinflow.training.layers.activation_unit import ActivationUnit
from dinflow.training.layers.augru import Augru
from dinflow.training.layers.bilinear_attention import BilinearAttention
from dinflow.training.layers.embedding import Embedding
from dinflow.training.layers.history import History
from dinflow.training.models.base import Base
from dinflow.training.models.ranker import ModelOutput


class Dien(Base):
    recurrent = True

    def __init__(self, embedding: Embedding, settings: TrainingSettings) -> None:
        super().__init__(embedding, settings)
        self.extractor = Augru(self.item_size)
        if settings.dien.attention == "bilinear":
            self.attention = BilinearAttention(self.item_size)
        else:
            self.attention = ActivationUnit(self.item_size, settings.attention_units, settings.activation)
        self.evolution = Augru(self.item_size, settings.dien.evolution)
        self.auxiliary_weight = settings.dien.auxiliary_weight

    def interest(self, candidates: tf.Tensor, behaviours: tf.Tensor, history: History, training: bool) -> ModelOutput:
        grid, width, size = tf.shape(history.grid.items), tf.shape(candidates)[1], self.item_size
        owners = tf.where(history.grid.items > 0, history.grid.requests, -1)
        real = tf.cast(owners >= 0, tf.float32)
        followed = tf.cast(owners[1:] == owners[:-1], tf.float32) * real[1:]
        continues, is_last = tf.pad(followed, [[1, 0], [0, 0]]), real - tf.pad(followed, [[0, 1], [0, 0]])

        inputs = tf.reshape(behaviours, [grid[0], grid[1], size])
        interests = self.extractor(inputs, real[..., None], continues, training=training)[:, :, 0]
        flat = tf.reshape(interests, [-1, size])
        weights = history.softmax(self.attention(candidates, flat, history.requests, history.pairs, training=training))
        states = self.evolution(interests, tf.reshape(weights, [grid[0], grid[1], width]), continues, training=training)
        final = history.total(tf.reshape(states * is_last[..., None, None], [-1, width, size]))
        if not (training and self.auxiliary_weight):
            return ModelOutput(final, weights)
        items = tf.reshape(history.vectors, tf.shape(inputs))
        return ModelOutput(final, weights, self.auxiliary_weight * auxiliary_loss(interests[:-1], items[1:], followed))


def auxiliary_loss(interests: tf.Tensor, following: tf.Tensor, followed: tf.Tensor) -> tf.Tensor:
    """The loss of telling each interest's next behaviour from another request's, over real steps.

    `interests` and `following` are [steps, lanes, size]; `followed` is 1 where there is a next behaviour.
    """
    real = tf.reshape(followed, [-1])
    flat = tf.reshape(following, [-1, following.shape[-1]])
    # The negative is the next real behaviour in the grid's order: a neighbouring lane's, so drawn by popularity.
    place = tf.cast(tf.cumsum(real, exclusive=True), tf.int32)
    count = tf.cast(tf.reduce_sum(real), tf.int32)
    slots = tf.math.unsorted_segment_sum(tf.range(tf.size(real)) * tf.cast(real, tf.int32), place, tf.size(real))
    negatives = tf.gather(flat, tf.gather(slots, (place + 1) % tf.maximum(count, 1)))
    states = tf.reshape(interests, tf.shape(flat))
    losses = tf.nn.softplus(-tf.reduce_sum(states * flat, -1)) + tf.nn.softplus(tf.reduce_sum(states * negatives, -1))
    return tf.reduce_sum(losses * real) / tf.maximum(tf.reduce_sum(real), 1)
