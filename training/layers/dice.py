"""Dice: f(s) = p*s + (1 - p)*alpha*s, with p the sigmoid of the standardised s."""

import keras
import tensorflow as tf

EPSILON = 1e-8
SLOWEST_RATE = 0.02


class Dice(keras.layers.Layer):
    def __init__(self, size: int) -> None:
        super().__init__()
        self.alpha = self.add_weight(shape=(size,), initializer="zeros")
        self.mean = self.add_weight(shape=(size,), initializer="zeros", trainable=False)
        self.variance = self.add_weight(shape=(size,), initializer="ones", trainable=False)
        self.batches = self.add_weight(shape=(), initializer="zeros", trainable=False)

    def call(self, values: tf.Tensor, real: tf.Tensor, training: bool = False) -> tf.Tensor:
        """`values` is [rows, size]. `real` is [rows, 1], and 0 keeps a row out of the moments."""
        mean, variance = self._observe(values, real) if training else (self.mean, self.variance)
        gate = tf.sigmoid((values - mean) * tf.math.rsqrt(variance + EPSILON))
        return values * (self.alpha + gate * (1 - self.alpha))

    def _observe(self, values: tf.Tensor, real: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        count = tf.reduce_sum(real)
        share = real / tf.maximum(count, 1)
        mean = tf.reduce_sum(share * values, 0)
        variance = tf.reduce_sum(share * tf.square(values - mean), 0)
        # A plain average at first, so that a short run does not end near the initial values.
        seen = tf.minimum(count, 1)
        self.batches.assign_add(seen)
        rate = seen * tf.maximum(1 / tf.maximum(self.batches, 1), SLOWEST_RATE)
        self.mean.assign_add(rate * (mean - self.mean))
        self.variance.assign_add(rate * (variance - self.variance))
        return mean, variance
