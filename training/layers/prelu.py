"""PReLU: f(s) = s where s > 0, else alpha*s."""

import keras
import tensorflow as tf


class Prelu(keras.layers.Layer):
    """PReLU. It is called as Dice is, so that either can stand in a perceptron."""

    def __init__(self, size: int) -> None:
        super().__init__()
        self.alpha = self.add_weight(shape=(size,), initializer="zeros")

    def call(self, values: tf.Tensor, real: tf.Tensor, training: bool = False) -> tf.Tensor:
        return tf.where(values > 0, values, self.alpha * values)
