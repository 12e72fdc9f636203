"""A simulated catalogue, and users who each have several interests that drift."""

import numpy as np

CATEGORIES = ("art", "cars", "fashion", "film", "food", "games", "music", "pets", "science", "sport", "tech", "travel")
DEVICES = {"phone": 0.2, "tablet": 0.0, "desktop": -0.3}
"""What each device adds to the logit of a click."""

INTERESTS = 3
DAILY_DRIFT = 0.08
"""The chance that an interest gives way to another overnight."""

BASE_LOGIT = -2.4
INTEREST_LOGIT = 3.0


class World:
    def __init__(self, random: np.random.Generator, users: int, items: int) -> None:
        self._random = random
        self.category = random.integers(len(CATEGORIES), size=items)
        self.quality = random.normal(0, 0.5, items)
        self.interests = random.random((users, len(CATEGORIES))).argsort(axis=1)[:, :INTERESTS]

    def logits(self, users: np.ndarray, items: np.ndarray, devices: np.ndarray) -> np.ndarray:
        """The log odds of a click on each of `items`, which is [requests, items]. A device is a place in DEVICES."""
        interested = (self.category[items][..., None] == self.interests[users][:, None]).any(-1)
        of_device = np.array(list(DEVICES.values()))[devices][:, None]
        return np.asarray(BASE_LOGIT + INTEREST_LOGIT * interested + self.quality[items] + of_device)

    def pass_night(self) -> None:
        for user, slot in np.argwhere(self._random.random(self.interests.shape) < DAILY_DRIFT):
            others = np.setdiff1d(np.arange(len(CATEGORIES)), self.interests[user])
            self.interests[user, slot] = self._random.choice(others)
