"""A simulated site that reacts to what it is shown: the rules on which policies are compared.

On top of the world's drifting interests, items arrive and go stale, repetition tires users, and satisfied users
come back sooner. A policy is given `Visits` and the clicks on its lists, never this object.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from dinflow.core.days import DAY_MS, HOUR_MS
from dinflow.simulator.world import CATEGORIES, DEVICES, World

CANDIDATES = 40  # drawn evenly from the live items
SHOWN = 10
ATTENTION = 0.9  # the chance of looking at a place in the list, over that of the place above

ITEMS_A_DAY = 100
LIVE_DAYS = 3
STALENESS = 0.5  # off the logit, for each day of an item's age

FATIGUE = 0.12  # off the logit, for each item of the category that was shown lately or is higher in the list
FATIGUE_HALF_LIFE = 12 * HOUR_MS
SHOWN_BEFORE, CLICKED_BEFORE = 1.0, 3.0  # off the logit

SATISFYING_CLICKS = 3
MEMORY = 0.7  # the share of satisfaction that outlasts a visit
LONGEST_MEAN_GAP = 30 * HOUR_MS  # between the visits of a user who never clicks
SATISFIED_SPEED_UP = 5.0


@dataclass(frozen=True)
class Visits:
    """Requests, of distinct users. Users, devices and items are numbers."""

    users: np.ndarray
    times: np.ndarray
    devices: np.ndarray
    candidates: np.ndarray  # [requests, CANDIDATES]


class Site:
    def __init__(self, seed: int, users: int, days: int) -> None:
        # The world has its own stream, so that its users and items are the same under every policy.
        of_world, self._random = np.random.default_rng(seed).spawn(2)
        items = ITEMS_A_DAY * (LIVE_DAYS + days)
        self._world = World(of_world, users, items)
        self._published = np.arange(items) * (DAY_MS // ITEMS_A_DAY) - LIVE_DAYS * DAY_MS
        self._fatigue = np.zeros((users, len(CATEGORIES)))
        self._aversion = np.zeros((users, items), np.float32)
        self._satisfaction = np.full(users, 0.5)
        self.category = self._world.category
        """The catalogue, which is public."""
        self.now = 0
        self.next_visit = self._gaps(np.arange(users))

    def visits(self, duration: int) -> Visits:
        """Move the clock on. Every visit must be answered by `show` before the next call."""
        start, self.now = self.now, self.now + duration
        if start and start % DAY_MS < duration:
            self._world.pass_night()
        self._fatigue *= 0.5 ** (duration / FATIGUE_HALF_LIFE)
        users = np.flatnonzero(self.next_visit < self.now)
        live = np.flatnonzero((self._published <= start) & (self._published > start - LIVE_DAYS * DAY_MS))
        candidates = live[self._random.random((len(users), len(live))).argsort(1)[:, :CANDIDATES]]
        devices = self._random.integers(len(DEVICES), size=len(users))
        return Visits(users, np.maximum(self.next_visit[users], start), devices, candidates)

    def show(self, visits: Visits, items: np.ndarray) -> np.ndarray:
        """Show lists, [requests, SHOWN] and best first, and return whether each item was clicked."""
        users, categories = visits.users[:, None], self.category[items]
        higher = np.tril(categories[:, :, None] == categories[:, None], -1).sum(-1)
        logits = (
            self._world.logits(visits.users, items, visits.devices)
            - STALENESS * (visits.times[:, None] - self._published[items]) / DAY_MS
            - FATIGUE * (self._fatigue[users, categories] + higher)
            - self._aversion[users, items]
        )
        clicks: np.ndarray = self._random.random(items.shape) < expit(logits) * ATTENTION ** np.arange(SHOWN)
        np.add.at(self._fatigue, (users, categories), 1)
        aversion = np.where(clicks, CLICKED_BEFORE, SHOWN_BEFORE)
        self._aversion[users, items] = np.maximum(self._aversion[users, items], aversion)
        pleased = np.minimum(clicks.sum(1) / SATISFYING_CLICKS, 1)
        self._satisfaction[visits.users] = MEMORY * self._satisfaction[visits.users] + (1 - MEMORY) * pleased
        self.next_visit[visits.users] = visits.times + 1 + self._gaps(visits.users)
        return clicks

    def _gaps(self, users: np.ndarray) -> np.ndarray:
        mean = LONGEST_MEAN_GAP / SATISFIED_SPEED_UP ** self._satisfaction[users]
        return np.asarray(self._random.exponential(mean), np.int64)
