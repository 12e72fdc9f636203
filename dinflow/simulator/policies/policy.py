"""The interface of a policy, which by itself shows random lists, and the most-clicked list."""

import numpy as np

from dinflow.settings import Settings
from dinflow.signals.top_k import top_k
from dinflow.simulator.site import SHOWN
from dinflow.simulator.site_log import Round, SiteLog

# Every policy that replays does so as much, from the same newest requests.
REPLAY_WINDOW, REPLAY_BATCH = 6_000, 50
OFFLINE_STEPS, HOURLY_STEPS = 400, 8


class Policy:
    def __init__(self, site_log: SiteLog, settings: Settings, seed: int) -> None:
        self.site_log, self.settings, self.seed = site_log, settings, seed
        self.random = np.random.default_rng([seed, 1])

    def rank(self, round: Round) -> np.ndarray:
        """Choose each request's list: [requests, SHOWN] places among the candidates, best first."""
        return best(self.random.random(round.visits.candidates.shape))

    def observe(self, round: Round, places: np.ndarray, clicks: np.ndarray) -> None:
        """Take note of what was shown and clicked, whichever policy chose it."""

    def major_update(self, now: int, steps: int) -> None:
        """Train: once after the offline log, and then each hour."""


class Popular(Policy):
    def rank(self, round: Round) -> np.ndarray:
        return best(self.site_log.clicks_of_last_day[round.visits.candidates])


def best(scores: np.ndarray) -> np.ndarray:
    return top_k(scores, SHOWN)
