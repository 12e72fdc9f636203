"""What the gate asks of a ranker's probabilities, and of a DRN's Q-values."""

from typing import NamedTuple, Protocol

import numpy as np

from dinflow.registry.versions import Policy
from dinflow.settings import Settings
from dinflow.settings.learning import GateSettings
from dinflow.training.gate.bootstrap import Bootstrap, Floats, Resampled
from dinflow.training.metrics import list_quality

TOP = 5
# A network may overshoot on a few rows. Past this many times the largest return, it has run away.
OVERSHOOT = 3


class Metric(NamedTuple):
    key: str
    name: str
    better: int
    """1 if more is better, else -1."""
    margin: float


class ScoreChecks(Protocol):
    def fault(self, scores: Floats) -> str | None:
        """Why these cannot be the model's scores, as a clause."""

    def measure(self, bootstrap: Bootstrap, scores: Floats, requests: np.ndarray) -> dict[Metric, Resampled]:
        """Resample the metrics that the gate compares. `requests` numbers each row's request, rising."""


class Probabilities:
    def __init__(self, margins: GateSettings, calibrated: bool = True) -> None:
        """`calibrated` says whether their level matters, and not only their order."""
        self._calibrated = calibrated
        self.auc, self.log_loss = _auc(margins), Metric("log_loss", "log loss", -1, margins.log_loss_margin)

    def fault(self, scores: Floats) -> str | None:
        return None if np.all((scores >= 0) & (scores <= 1)) else "some of its scores are not probabilities"

    def measure(self, bootstrap: Bootstrap, scores: Floats, requests: np.ndarray) -> dict[Metric, Resampled]:
        log_loss = {self.log_loss: bootstrap.log_loss(scores)} if self._calibrated else {}
        return {self.auc: bootstrap.auc(scores), **log_loss}


class QValues:
    def __init__(self, margins: GateSettings, largest_return: float) -> None:
        self._auc, self._margin, self._largest = _auc(margins), margins.ranking_margin, largest_return

    def fault(self, scores: Floats) -> str | None:
        if np.all(np.abs(scores) <= OVERSHOOT * self._largest) and abs(scores.mean()) <= self._largest:
            return None
        found = f"{scores.min():.3g} to {scores.max():.3g}, with a mean of {scores.mean():.3g}"
        return f"its Q-values diverge: they run from {found}, and true ones lie from 0 to {self._largest:.3g}"

    def measure(self, bootstrap: Bootstrap, scores: Floats, requests: np.ndarray) -> dict[Metric, Resampled]:
        lists = list_quality(bootstrap.positive, scores, requests, TOP)
        # Only a request with both classes can be ranked well or badly.
        mixed = (lists.clicks > 0) & (lists.clicks < lists.sizes)
        auc = {self._auc: bootstrap.auc(scores)}
        if not mixed.any():
            return auc
        metrics = {
            Metric(f"ndcg_at_{TOP}", f"nDCG at {TOP}", 1, self._margin): lists.ndcg,
            Metric(f"precision_at_{TOP}", f"precision at {TOP}", 1, self._margin): lists.precision,
        }
        return auc | {metric: bootstrap.mean(each[mixed], lists.starts[mixed]) for metric, each in metrics.items()}


def score_checks_of(settings: Settings, policy: Policy, calibrated: bool = True) -> ScoreChecks:
    if policy == "drn":
        return QValues(settings.gate, settings.drn.largest_return)
    return Probabilities(settings.gate, calibrated)


def _auc(margins: GateSettings) -> Metric:
    return Metric("auc", "AUC", 1, margins.auc_margin)
