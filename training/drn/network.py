"""The dueling network: Q(s, a) = V(s) + A(s, a) - the mean of A over the request's candidates."""

import math
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import tensorflow as tf

# The mean also counts so many average candidates. Without them a lone candidate's Q would be V, whatever the item.
AVERAGE_CANDIDATES = 4
LEAST_SPREAD = 0.25  # keeps an input that barely moved in training from being blown up later
SCALING_ROWS = 50_000


class Choices(NamedTuple):
    """Requests, with their candidates end to end."""

    states: tf.Tensor  # [requests, state size]
    actions: tf.Tensor  # [candidates, action size]
    owners: tf.Tensor  # [candidates]: each one's request


class Scaling(tf.Module):
    """Standardises inputs by the moments of a first sample of them. A missing one counts as the mean."""

    def __init__(self, sample: np.ndarray) -> None:
        super().__init__()
        sample = sample[:: 1 + len(sample) // SCALING_ROWS].astype(np.float32)
        moments = [np.nanmean(sample, 0), np.maximum(np.nanstd(sample, 0), LEAST_SPREAD)]
        self.moments = tf.Variable(moments, trainable=False)

    def __call__(self, values: tf.Tensor) -> tf.Tensor:
        scaled = (tf.cast(values, tf.float32) - self.moments[0]) / self.moments[1]
        return tf.clip_by_value(tf.where(tf.math.is_nan(scaled), 0.0, scaled), -5, 5)


class DuelingNetwork(tf.Module):
    """The Q-network. Its weights are an argument, so a target network or an explorer is only a vector."""

    def __init__(self, states: np.ndarray, actions: np.ndarray, units: list[int]) -> None:
        super().__init__()
        self.scale_states, self.scale_actions = Scaling(states), Scaling(actions)
        self._state_size, self._depth = states.shape[1], len(units) + 1
        widths = [self._state_size, *units, 1], [self._state_size + actions.shape[1], *units, 1]
        # A layer's last row is its bias.
        self._shapes = tuple((inputs + 1, outputs) for tower in widths for inputs, outputs in pairwise(tower))

    def initial_weights(self, seed: int, value: float = 0) -> np.ndarray:
        """Draw weights for which every Q-value starts near `value`."""
        random = np.random.default_rng(seed)
        layers = [
            random.normal(0, (0.1 if shape[1] == 1 else 0.5) / math.sqrt(shape[0]), shape) for shape in self._shapes
        ]
        layers[self._depth - 1][-1] = value
        return np.concatenate([layer.ravel() for layer in layers], dtype=np.float32)

    def __call__(self, weights: tf.Tensor, choices: Choices) -> tf.Tensor:
        """The Q-values, [candidates]."""
        parts = tf.split(weights, [math.prod(shape) for shape in self._shapes])
        layers = [tf.reshape(part, shape) for part, shape in zip(parts, self._shapes, strict=True)]
        (value_first, *value_rest), (first, *rest) = layers[: self._depth], layers[self._depth :]
        states, actions = self.scale_states(choices.states), self.scale_actions(choices.actions)
        value = _tower(states @ value_first[:-1] + value_first[-1], value_rest)
        # Scaled, the average action is 0, so the state's share alone is the average candidate's sum.
        of_state = states @ first[: self._state_size] + first[-1]
        advantages = _tower(tf.gather(of_state, choices.owners) + actions @ first[self._state_size : -1], rest)
        total, count = (
            tf.math.unsorted_segment_sum(each, choices.owners, tf.shape(states)[0])
            for each in (advantages, tf.ones_like(advantages))
        )
        mean = (total + AVERAGE_CANDIDATES * _tower(of_state, rest)) / (count + AVERAGE_CANDIDATES)
        return tf.gather(value - mean, choices.owners) + advantages


def choices_of(states: tf.Tensor, actions: tf.Tensor, candidates: tf.Tensor) -> Choices:
    """Flatten the features' padded grid into choices, row by row."""
    real = tf.where(candidates > 0)
    return Choices(states, tf.gather_nd(actions, real), tf.cast(real[:, 0], tf.int32))


def _tower(sums: tf.Tensor, layers: list[tf.Tensor]) -> tf.Tensor:
    for layer in layers:
        sums = tf.nn.relu(sums) @ layer[:-1] + layer[-1]
    return sums[:, 0]
