"""One version, loaded and warmed up. A DRN's also holds the duel of its minor updates."""

import secrets
from threading import Lock
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from dinflow.core.errors import DinflowError
from dinflow.registry.artifacts import input_names, load_model
from dinflow.registry.versions import Registry, Version
from dinflow.signals.top_k import SIGNALS, top_k, with_popularity
from dinflow.training.drn.minor_update import MinorUpdate
from dinflow.training.gate.score_checks import score_checks_of

Request = dict[str, Any]


class Ranked(NamedTuple):
    places: list[int]
    scores: list[float]
    duel: str | None = None
    by_explorer: list[bool] = []


class LoadedRanker:
    def __init__(self, registry: Registry, version: Version) -> None:
        self.version, self._settings = version, registry.settings
        self._model = load_model(registry.uri(version))
        self._columns = input_names(self._model)
        for request in _warm_up_requests(self._settings.samples.history):
            if fault := score_checks_of(registry.settings, registry.policy).fault(self._scores(request)):
                raise DinflowError(fault)

    def rank(self, request: Request, top: int, retrieved: np.ndarray | None, explore: bool) -> Ranked:
        """Score the request and choose its best. `retrieved` are the signals of retrieved candidates."""
        return best_of(self._blended(self._scores(request), retrieved), top)

    def attention(self, request: Request) -> np.ndarray:
        """The attention weights, [candidates, history]."""
        return np.array(self._model.predict(self._frame(request), params={"explain": True})["attention"][0])

    def credit(self, duel: str | None, by_explorer: list[bool]) -> bool:
        """Count clicks for a duel, and return whether they changed the weights."""
        return False

    def _blended(self, scores: np.ndarray, retrieved: np.ndarray | None, q_values: bool = False) -> np.ndarray:
        if retrieved is None or not self._settings.sampled or SIGNALS in self._columns:
            return scores
        return with_popularity(scores, retrieved, q_values)

    def _scores(self, request: Request) -> np.ndarray:
        return np.array(self._model.predict(self._frame(request))["scores"][0])

    def _frame(self, request: Request) -> pd.DataFrame:
        # A version from before a change of the settings may lack a column.
        return pd.DataFrame({name: [value] for name, value in request.items() if name in self._columns})


class LoadedDrn(LoadedRanker):
    def __init__(self, registry: Registry, version: Version) -> None:
        super().__init__(registry, version)
        self._network = self._model.unwrap_python_model()
        self._minor = MinorUpdate(self._network.weights(), self._settings.drn, np.random.default_rng())
        self._name, self._lock = secrets.token_hex(4), Lock()
        self.rank(_warm_up_requests(1)[0], 1, None, explore=True)

    def rank(self, request: Request, top: int, retrieved: np.ndarray | None, explore: bool) -> Ranked:
        with self._lock:
            duel, weights = self._minor.duel, np.stack([self._minor.weights, self._minor.explorer])
        current, explorer = self._blended(self._network.duel(self._frame(request), weights), retrieved, q_values=True)
        if not explore:
            return best_of(current, top)
        with self._lock:
            (places,), (by_explorer,) = self._minor.interleave(current[None], explorer[None], top)
        return Ranked(places.tolist(), current[places].tolist(), f"{self._name}:{duel}", by_explorer.tolist())

    def credit(self, duel: str | None, by_explorer: list[bool]) -> bool:
        name, _, number = (duel or "").partition(":")
        if name != self._name:
            return False
        with self._lock:
            wins = self._minor.wins
            self._minor.credit(int(number), np.array(by_explorer, bool))
            return self._minor.wins > wins


def best_of(scores: np.ndarray, top: int) -> Ranked:
    places = top_k(scores, top)
    return Ranked(places.tolist(), scores[places].tolist())


def _warm_up_requests(history: int) -> list[Request]:
    """Make a request for each path and shape, so that no caller waits for compiling."""
    return [
        {"user_id": "", "candidates": ["?"] * candidates}
        | {"history_items": ["?"] * length, "history_times": [0] * length, "history_labels": [1] * length}
        for candidates, length in ((1, 1), (100, 0), (100, history))
    ]
