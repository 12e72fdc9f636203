"""AFM's pooling: p . sum of a_ij (v_i * v_j) over pairs i < j, with a = softmax(h . relu(W (v_i * v_j) + b))."""

import keras
import numpy as np
import tensorflow as tf

from dinflow.training.layers.perceptron import dense


class PairAttention(keras.layers.Layer):
    def __init__(self, size: int, attention_size: int, dropout: float) -> None:
        super().__init__()
        self.hidden = dense(size, attention_size)
        self.weigh = dense(attention_size, 1, use_bias=False)
        self.project = dense(size, 1, use_bias=False)
        self.project.kernel.assign(np.ones((size, 1)))  # begins as a factorisation machine
        self.dropout = keras.layers.Dropout(dropout)

    def call(self, fields: list[tf.Tensor], training: bool = False) -> tf.Tensor:
        """Fields of [rows, size] to [rows]."""
        pairs = [first * second for place, first in enumerate(fields) for second in fields[place + 1 :]]
        products = self.dropout(tf.concat(pairs, 0), training=training)
        scores = tf.reshape(self.weigh(tf.nn.relu(self.hidden(products))), [len(pairs), -1])
        return tf.reduce_sum(tf.nn.softmax(scores, 0) * tf.reshape(self.project(products), [len(pairs), -1]), 0)
