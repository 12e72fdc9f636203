"""DRN, and the networks that lack some of its parts. All use the product's own layer, network and updates."""

import numpy as np
import tensorflow as tf

from dinflow.settings import Settings
from dinflow.simulator.policies.policy import REPLAY_BATCH, REPLAY_WINDOW, Policy, best
from dinflow.simulator.policies.recorder import Recorder
from dinflow.simulator.site import SHOWN
from dinflow.simulator.site_log import Round, SiteLog
from dinflow.training.drn.major_update import MajorUpdate
from dinflow.training.drn.minor_update import MinorUpdate
from dinflow.training.drn.network import Choices, DuelingNetwork

EPSILON = 0.05


class QLearning(Policy):
    """Shows the best Q-values greedily. `changes` replace DRN's settings."""

    def __init__(self, site_log: SiteLog, settings: Settings, seed: int, **changes: float) -> None:
        super().__init__(site_log, settings, seed)
        self.drn = settings.drn.model_copy(update=changes)
        self._recorder = Recorder(self.drn)
        self._update: MajorUpdate | None = None

    def rank(self, round: Round) -> np.ndarray:
        return best(self.values(round, self.weights))

    def values(self, round: Round, weights: np.ndarray) -> np.ndarray:
        states, actions = round.features
        owners = np.repeat(np.arange(len(states), dtype=np.int32), actions.shape[1])
        values: np.ndarray = self._network(weights, Choices(states, actions.reshape(len(owners), -1), owners)).numpy()
        return values.reshape(actions.shape[:2])

    def observe(self, round: Round, places: np.ndarray, clicks: np.ndarray) -> None:
        self._recorder.add(round, places, clicks)

    def major_update(self, now: int, steps: int) -> None:
        memory = self._recorder.memory(now)
        if self._update is None:
            network = DuelingNetwork(memory.states, memory.actions, self.drn.units)
            self._network = tf.function(network.__call__, reduce_retracing=True, autograph=False)
            self._update = MajorUpdate(network, network.initial_weights(self.seed), self.drn, self.seed)
        self._update.replay(memory, np.arange(len(memory.states))[-REPLAY_WINDOW:], steps, REPLAY_BATCH)
        self.weights = self._update.weights


class EpsilonGreedy(QLearning):
    def rank(self, round: Round) -> np.ndarray:
        """Rank greedily, but give each place a small chance of a random other candidate."""
        order = np.argsort(-self.values(round, self.weights), axis=1, kind="stable")
        others = self.random.permuted(order[:, SHOWN:], axis=1)[:, :SHOWN]
        return np.where(self.random.random(others.shape) < EPSILON, others, order[:, :SHOWN])


class Drn(QLearning):
    _by_explorer: np.ndarray | None = None

    def rank(self, round: Round) -> np.ndarray:
        current, explorer = (self.values(round, weights) for weights in (self._minor.weights, self._minor.explorer))
        places, self._by_explorer = self._minor.interleave(current, explorer, SHOWN)
        return places

    def observe(self, round: Round, places: np.ndarray, clicks: np.ndarray) -> None:
        super().observe(round, places, clicks)
        if self._by_explorer is not None:
            self._minor.credit(self._minor.duel, self._by_explorer[clicks])

    def major_update(self, now: int, steps: int) -> None:
        super().major_update(now, steps)
        self._minor = MinorUpdate(self.weights, self.drn, self.random)
