"""The interface of a policy, which by itself shows random lists, and the most-clicked list."""

import numpy as np

from dinflow.settings import Settings
from dinflow.signals.top_k import top_k
from dinflow.simulator.site import SHOWN
from dinflow.simulator.site_log import SiteLog, Round

# Every policy that replays does so as much, from the same newest requests.
REPLAY_WINDOW, REPLAY_BATCH = 6_000, 50
OFFLINE_STEPS, HOURLY_STEPS = 400, 8


class Policy:
    def __init__(self, journal: SiteLog, settings: Settings, seed: int) -> None:
        self.journal, self.settings, self.seed = journal, settings, seed
        self.random = np.random.default_rng([seed, 1])

    def rank(self, round: Round) -> np.ndarray:
        """[requests, SHOWN]: places among the candidates, best first."""
        return best(self.random.random(round.visits.candidates.shape))

    def observe(self, round: Round, places: np.ndarray, clicks: np.ndarray) -> None:
        """What was shown and clicked, whichever policy chose it."""

    def major_update(self, now: int, steps: int) -> None:
        """After the offline log, and then each hour."""


class Popular(Policy):
    def rank(self, round: Round) -> np.ndarray:
        return best(self.journal.clicks_of_last_day[round.visits.candidates])


def best(scores: np.ndarray) -> np.ndarray:
    return top_k(scores, SHOWN)
