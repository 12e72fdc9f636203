"""Adagrad with one accumulator a row. Keras's optimisers would pass over the whole table each step."""

import numpy as np
import tensorflow as tf

INITIAL_ACCUMULATOR = 1e-3


class RowAdagrad:
    def __init__(self, table: tf.Variable, rate: float, occurrences: np.ndarray, regularisation: float) -> None:
        self._table, self._rate = table, rate
        self.accumulators = tf.Variable(tf.fill([table.shape[0], 1], INITIAL_ACCUMULATOR))
        self._decay = tf.Variable(regularisation / occurrences[:, None], dtype=tf.float32)

    def apply(self, rows: tf.Tensor, vectors: tf.Tensor, gradients: tf.Tensor) -> None:
        """Update these rows. They must be distinct, and `vectors` their present values."""
        # DIN's mini-batch-aware regularisation: a row in the batch decays by lambda over its count.
        gradients += tf.gather(self._decay, rows) * vectors
        accumulated = tf.gather(self.accumulators, rows) + tf.reduce_mean(tf.square(gradients), 1, keepdims=True)
        self.accumulators.scatter_nd_update(rows[:, None], accumulated)
        self._table.scatter_nd_sub(rows[:, None], gradients * (self._rate * tf.math.rsqrt(accumulated)))
