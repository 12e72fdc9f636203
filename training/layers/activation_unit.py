"""DIN's activation unit: a perceptron on [q, e, q - e, q * e], for a candidate q and a behaviour e."""

import keras
import tensorflow as tf

from dinflow.training.layers.perceptron import Perceptron, dense


class ActivationUnit(keras.layers.Layer):
    def __init__(self, size: int, units: list[int], activation: str) -> None:
        super().__init__()
        self.first = dense(4 * size, units[0])
        self.rest = Perceptron(units, activation)

    def call(
        self, candidates: tf.Tensor, behaviours: tf.Tensor, requests: tf.Tensor, real: tf.Tensor, training: bool = False
    ) -> tf.Tensor:
        """[requests, candidates, size] and [behaviours, size] to weights, [behaviours, candidates]."""
        # The first layer is split by input: q's and e's shares are then computed once, not for each pair.
        of_candidate, of_behaviour, of_difference, of_product = tf.split(self.first.kernel, 4)
        candidate_share = tf.tensordot(candidates, of_candidate + of_difference, 1) + self.first.bias
        behaviour_share = behaviours @ (of_behaviour - of_difference)
        products = tf.gather(candidates, requests) * behaviours[:, None]
        sums = tf.gather(candidate_share, requests) + behaviour_share[:, None] + tf.tensordot(products, of_product, 1)
        return self.rest(sums, real, training=training) * real
