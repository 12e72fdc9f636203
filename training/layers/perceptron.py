"""Dense layers with Dice or PReLU between them, ending in one number."""

import keras
import tensorflow as tf

from dinflow.training.layers.dice import Dice
from dinflow.training.layers.prelu import Prelu

ACTIVATIONS: dict[str, type[keras.layers.Layer]] = {"dice": Dice, "prelu": Prelu}


def dense(inputs: int, outputs: int, use_bias: bool = True) -> keras.layers.Dense:
    layer = keras.layers.Dense(outputs, use_bias=use_bias)
    layer.build((None, inputs))
    return layer


class Perceptron(keras.layers.Layer):
    """A perceptron that takes its first layer's sums, so that a caller can share parts of that product."""

    def __init__(self, units: list[int], activation: str, dropout: float = 0) -> None:
        super().__init__()
        self.activations = [ACTIVATIONS[activation](size) for size in units]
        self.dropout = keras.layers.Dropout(dropout)
        self.projections = [dense(size, following) for size, following in zip(units, [*units[1:], 1], strict=True)]

    def call(self, sums: tf.Tensor, real: tf.Tensor, training: bool = False) -> tf.Tensor:
        """[rows, candidates, units[0]] to [rows, candidates], the shape of `real`."""
        values, flat_real = tf.reshape(sums, [-1, sums.shape[-1]]), tf.reshape(real, [-1, 1])
        for activation, projection in zip(self.activations, self.projections, strict=True):
            values = projection(self.dropout(activation(values, flat_real, training=training), training=training))
        return tf.reshape(values, tf.shape(real))
