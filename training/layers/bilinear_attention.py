"""The DIEN paper's attention score: h W q, for an interest h and a candidate q."""

import keras
import tensorflow as tf


class BilinearAttention(keras.layers.Layer):
    """Scores each behaviour against each candidate. It is called as the activation unit is."""

    def __init__(self, size: int) -> None:
        super().__init__()
        self.kernel = self.add_weight(shape=(size, size), initializer="glorot_uniform")

    def call(
        self, candidates: tf.Tensor, behaviours: tf.Tensor, requests: tf.Tensor, real: tf.Tensor, training: bool = False
    ) -> tf.Tensor:
        queries = tf.tensordot(candidates, self.kernel, [[2], [1]])
        return tf.reduce_sum(behaviours[:, None] * tf.gather(queries, requests), -1) * real
