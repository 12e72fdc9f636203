"""The major update: double DQN by experience replay.

y = click + beta * activeness + gamma * Q(s', argmax_a Q(s', a; W); W')
"""

import keras
import numpy as np
import tensorflow as tf

from dinflow.settings.drn import DrnSettings
from dinflow.signals.transitions import UNKNOWN
from dinflow.training.drn.memory import Memory
from dinflow.training.drn.network import Choices, DuelingNetwork

TRACKING = 0.02  # how far the target network moves towards the learning one at each step
WEIGHT_DECAY = 0.1


class MajorUpdate:
    def __init__(self, network: DuelingNetwork, weights: np.ndarray, settings: DrnSettings, seed: int) -> None:
        self._network, self._settings, self._random = network, settings, np.random.default_rng(seed)
        self.learning, self.target = tf.Variable(weights), tf.Variable(weights, trainable=False)
        self._optimiser = keras.optimizers.AdamW(settings.learning_rate, WEIGHT_DECAY)
        self._optimiser.build([self.learning])
        self._traced = tf.function(self._step, reduce_retracing=True, autograph=False)

    @property
    def weights(self) -> np.ndarray:
        """The target network's weights: an average of the last steps, with less of their noise."""
        return np.asarray(self.target.numpy())

    def replay(self, memory: Memory, requests: np.ndarray, steps: int, batch: int) -> float:
        """Learn from draws among `requests`, of those that are `replayable`. Gives the mean squared error."""
        requests, errors = requests[replayable(memory.following[requests], self._settings)], []
        for _ in range(steps if len(requests) else 0):
            drawn = self._random.choice(requests, batch)
            goes_on = memory.following[drawn] >= 0
            # A request with no next one stands in for it, and counts for nothing.
            following, _ = memory.choices(np.where(goes_on, memory.following[drawn], drawn))
            activeness = np.nan_to_num(memory.activeness[drawn]).astype(np.float32)
            errors.append(self._traced(*memory.choices(drawn), activeness, following, goes_on))
        return float(np.mean(errors or [np.nan]))

    def future(self, activeness: tf.Tensor, following: Choices, goes_on: tf.Tensor) -> tf.Tensor:
        """[requests]: the target, less the click."""
        reward = self._settings.activeness_weight * activeness
        if not self._settings.discount:
            return reward
        values, count = self._network(self.learning, following), tf.size(activeness)
        is_best = values >= tf.gather(tf.math.unsorted_segment_max(values, following.owners, count), following.owners)
        best = tf.math.unsorted_segment_max(tf.where(is_best, tf.range(tf.size(values)), 0), following.owners, count)
        judged = tf.gather(self._network(self.target, following), best)
        return reward + self._settings.discount * tf.where(goes_on, judged, 0.0)

    def _step(
        self, choices: Choices, clicks: tf.Tensor, activeness: tf.Tensor, following: Choices, goes_on: tf.Tensor
    ) -> tf.Tensor:
        shown = tf.math.is_finite(clicks)
        targets = tf.where(shown, clicks, 0.0) + tf.gather(self.future(activeness, following, goes_on), choices.owners)
        with tf.GradientTape() as tape:
            errors = tf.where(shown, self._network(self.learning, choices) - targets, 0.0)
            loss = tf.reduce_sum(tf.square(errors)) / tf.reduce_sum(tf.cast(shown, tf.float32))
        self._optimiser.apply([tape.gradient(loss, self.learning)], [self.learning])
        self.target.assign_add(TRACKING * (self.learning - self.target))
        return loss


def replayable(following: np.ndarray, settings: DrnSettings) -> np.ndarray:
    """Mark the requests that have a target: their sequel is known, or the target is the click alone."""
    return np.asarray((following != UNKNOWN) | (not (settings.discount or settings.activeness_weight)))
