"""A perceptron on a candidate's signals, and the sum that joins it with the ranker's own logit.

It is a tower of its own because it must not see what embeddings remember of the rows that it is trained on.
"""

import math
from itertools import pairwise

import numpy as np
import tensorflow as tf

UNITS = (96, 48)
LEAST_SPREAD = 0.1


class SignalTower(tf.Module):
    """Its weights are one vector, so that their average and the optimiser's state are one each too."""

    def __init__(self, sample: np.ndarray, seed: int) -> None:
        """`sample` is of `tower_inputs`. Later inputs are held within its range, so a lag of years is one of days."""
        super().__init__()
        sample, random = sample.astype(np.float32), np.random.default_rng(seed)
        scaling = [sample.min(0), sample.max(0), sample.mean(0), np.maximum(sample.std(0), LEAST_SPREAD)]
        self.scaling = tf.Variable(scaling, trainable=False)
        # A layer's last row is its bias.
        self._shapes = tuple((inputs + 1, outputs) for inputs, outputs in pairwise([sample.shape[1], *UNITS, 1]))
        layers = [random.normal(0, (0.3 if shape[1] == 1 else 1) / shape[0] ** 0.5, shape) for shape in self._shapes]
        self.weights = tf.Variable(np.concatenate([layer.ravel() for layer in layers], dtype=np.float32))
        self.mixture = tf.Variable([0.0, 1.0, 0.0])
        """The weights of the ranker's logit and of this tower's, and a bias."""

    def logits(self, weights: tf.Tensor, inputs: tf.Tensor) -> tf.Tensor:
        """[candidates, inputs] to [candidates]."""
        least, most, mean, spread = tf.unstack(self.scaling)
        values = (tf.clip_by_value(tf.cast(inputs, tf.float32), least, most) - mean) / spread
        parts = tf.split(weights, [math.prod(shape) for shape in self._shapes])
        for depth, (part, shape) in enumerate(zip(parts, self._shapes, strict=True)):
            layer = tf.reshape(part, shape)
            values = (values * tf.sigmoid(values) if depth else values) @ layer[:-1] + layer[-1]
        return values[:, 0]

    def __call__(self, ranker_logits: tf.Tensor, inputs: tf.Tensor) -> tf.Tensor:
        return mixed(self.mixture, ranker_logits, self.logits(self.weights, inputs))


def tower_inputs(signals: tf.Tensor, numbers: tf.Tensor) -> tf.Tensor:
    """Join raw signals with a ranker's numeric inputs. On a scale of logarithms, ratios are linear."""
    return tf.concat([tf.math.log1p(signals), numbers], -1)


def mixed(mixture: tf.Tensor, ranker_logits: tf.Tensor, tower_logits: tf.Tensor) -> tf.Tensor:
    return mixture[0] * ranker_logits + mixture[1] * tower_logits + mixture[2]
