"""LinUCB (Li et al., WWW 2010) on DRN's features, with one model for all items. It learns after every round."""

import numpy as np

from dinflow.settings import Settings
from dinflow.simulator.policies.policy import Policy, best
from dinflow.simulator.site_log import Round, SiteLog


class LinUcb(Policy):
    def __init__(
        self,
        site_log: SiteLog,
        settings: Settings,
        seed: int,
        width: float = 0.5,
        ridge: float = 1,
        kept: float = 0.98,
    ) -> None:
        """`width` scales the confidence bound, and `kept` is the share of the evidence that outlasts a round."""
        super().__init__(site_log, settings, seed)
        self._width, self._ridge, self._kept = width, ridge, kept
        self._products = self._rewards = np.zeros(())

    def rank(self, round: Round) -> np.ndarray:
        inputs = _inputs(round)
        flat = inputs.reshape(-1, inputs.shape[-1])
        inverse = np.linalg.inv(self._products + self._ridge * np.eye(flat.shape[1]))
        doubt = np.sqrt(np.maximum((flat @ inverse.astype(np.float32) * flat).sum(-1), 0))
        return best((flat @ (inverse @ self._rewards) + self._width * doubt).reshape(inputs.shape[:2]))

    def observe(self, round: Round, places: np.ndarray, clicks: np.ndarray) -> None:
        shown = np.take_along_axis(_inputs(round), places[..., None], 1).reshape(clicks.size, -1).astype(np.float64)
        self._products = self._kept * self._products + shown.T @ shown
        self._rewards = self._kept * self._rewards + shown.T @ clicks.ravel()


def _inputs(round: Round) -> np.ndarray:
    states, actions = round.features
    of_request = np.pad(states, [(0, 0), (0, 1)], constant_values=1)[:, None]
    return np.concatenate([actions, np.repeat(of_request, actions.shape[1], 1)], -1)
