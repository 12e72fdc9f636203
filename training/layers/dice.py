"""Dice: f(s) = p*s + (1 - p)*alpha*s, with p the sigmoid of the standardised s."""

from collections.abc import Callable

import keras
import tensorflow as tf

EPSILON = 1e-8


class Dice(keras.layers.Layer):
    def __init__(self, size: int) -> None:
        super().__init__()
        self.alpha = self.add_weight(shape=(size,), initializer="zeros")
        self.mean = self.add_weight(shape=(size,), initializer="zeros", trainable=False)
        self.variance = self.add_weight(shape=(size,), initializer="ones", trainable=False)
        self.rows = self.add_weight(shape=(), initializer="zeros", trainable=False, name="dice_rows")

    def call(self, values: tf.Tensor, real: tf.Tensor, training: bool = False) -> tf.Tensor:
        """`values` is [rows, size]. `real` is [rows, 1], and 0 keeps a row out of the moments."""
        if not training:
            return _dice(values, self.alpha, self.mean, tf.math.rsqrt(self.variance + EPSILON))[0]
        count = tf.reduce_sum(real)
        shares, constant = real / tf.maximum(count, 1), tf.stop_gradient(values)
        mean = _column_sums(shares, constant)
        variance = _column_sums(shares, tf.square(constant - mean))
        # The average over all rows since `restart_moments`.
        self.rows.assign_add(count)
        rate = count / tf.maximum(self.rows, 1)
        self.mean.assign_add(rate * (mean - self.mean))
        self.variance.assign_add(rate * (variance - self.variance))
        return _batch_dice(values, tf.convert_to_tensor(self.alpha), shares, mean, tf.math.rsqrt(variance + EPSILON))


def restart_moments(model: keras.layers.Layer) -> bool:
    """Makes the next batches replace the moments of every Dice in the model. False if it has none."""
    counters = [variable for variable in model.non_trainable_variables if variable.name == "dice_rows"]
    for counter in counters:
        counter.assign(0)
    return bool(counters)


def _dice(values: tf.Tensor, alpha: tf.Tensor, mean: tf.Tensor, scale: tf.Tensor) -> tuple[tf.Tensor, ...]:
    standardised = (values - mean) * scale
    gate = tf.sigmoid(standardised)
    return values * (alpha + gate * (1 - alpha)), standardised, gate


@tf.custom_gradient
def _batch_dice(
    values: tf.Tensor, alpha: tf.Tensor, shares: tf.Tensor, mean: tf.Tensor, scale: tf.Tensor
) -> tuple[tf.Tensor, Callable[[tf.Tensor], tuple[tf.Tensor | None, ...]]]:
    """Dice on a batch's own moments, with a gradient that takes fewer passes than the automatic one."""
    result, standardised, gate = _dice(values, alpha, mean, scale)

    def backward(upstream: tf.Tensor) -> tuple[tf.Tensor | None, ...]:
        ones, by_alpha = tf.ones_like(shares), upstream * values * (1 - gate)
        by_gate = by_alpha * gate
        by_moments = _column_sums(ones, by_gate) + standardised * _column_sums(ones, by_gate * standardised)
        by_values = upstream * (alpha + gate * (1 - alpha)) + scale * (1 - alpha) * (by_gate - shares * by_moments)
        return by_values, _column_sums(ones, by_alpha), None, None, None

    return result, backward


def _column_sums(weights: tf.Tensor, values: tf.Tensor) -> tf.Tensor:
    return tf.matmul(weights, values, transpose_a=True)[0]
