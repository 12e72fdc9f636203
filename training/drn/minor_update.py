"""The minor update: dueling bandit gradient descent, judged by probabilistic interleaving.

An explorer W~ = W + alpha * rand(-1, 1) * W ranks beside W. If its items get more clicks, W += eta * (W~ - W).
"""

import numpy as np

from dinflow.settings.drn import DrnSettings

STEEPNESS = 3  # a list gives the item of rank r with a chance in proportion to 1 / r^3


class MinorUpdate:
    def __init__(self, weights: np.ndarray, settings: DrnSettings, random: np.random.Generator) -> None:
        self.weights, self._settings, self._random = weights, settings, random
        self.duel = self.wins = 0
        """The number of the present duel, and how many the explorer has won."""
        self._begin()

    def interleave(self, current: np.ndarray, explorer: np.ndarray, top: int) -> tuple[np.ndarray, np.ndarray]:
        """From both networks' scores, [requests, candidates], to each list's candidates and whether the explorer
        gave each, [requests, top]. Ranks count among the candidates that are left.
        """
        count, width = current.shape
        top, rows = min(top, width), np.arange(count)
        orders = np.argsort(-np.stack([current, explorer]), axis=-1, kind="stable")
        chances = np.cumsum(np.arange(1.0, width + 1) ** -STEEPNESS)
        by_explorer = self._random.random((count, top)) < 0.5
        chosen, free = np.empty((count, top), int), np.ones((count, width), bool)
        for slot in range(top):
            order = orders[by_explorer[:, slot].astype(int), rows]
            rank = np.searchsorted(chances, self._random.random(count) * chances[width - slot - 1])
            place = (np.cumsum(free[rows[:, None], order], 1) > rank[:, None]).argmax(1)
            chosen[:, slot] = order[rows, place]
            free[rows, chosen[:, slot]] = False
        return chosen, by_explorer

    def credit(self, duel: int, by_explorer: np.ndarray) -> None:
        """Count clicked items for the list that gave each. A duel ends once it has `duel_clicks` of them."""
        # A click on an earlier duel's list says nothing of this explorer.
        if duel != self.duel:
            return
        self._clicks += np.bincount(by_explorer.astype(int), minlength=2)
        if self._clicks.sum() < self._settings.duel_clicks:
            return
        if self._clicks[1] > self._clicks[0]:
            self.weights = self.weights + self._settings.exploit * (self.explorer - self.weights)
            self.wins += 1
        self.duel += 1
        self._begin()

    def _begin(self) -> None:
        noise = self._random.uniform(-1, 1, self.weights.shape).astype(self.weights.dtype)
        self.explorer = self.weights + self._settings.explore * noise * self.weights
        self._clicks = np.zeros(2, int)
