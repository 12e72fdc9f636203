"""From a model's scores to a list."""

import numpy as np

from dinflow.signals.values import NAMES

SIGNALS = "signals"
"""The registered model's input that takes a request's signals, if it has learned from them."""
# The best of hundreds of noisy odds are the luckiest too, and they hold each item's past trend. So they count less.
TRUST = 0.25


def top_k(scores: np.ndarray, count: int) -> np.ndarray:
    """The places of the best scores along the last axis, best first. The earlier of two equal ones wins."""
    return np.argsort(-scores, kind="stable")[..., :count]


def packed(values: np.ndarray) -> bytes:
    """Signals as a model takes them. MLflow would check a list number by number."""
    return values.astype("<f4").tobytes()


def with_popularity(scores: np.ndarray, values: np.ndarray, q_values: bool = False) -> np.ndarray:
    """Put popularity back into the scores of a version without signals, whose negatives were equally popular."""
    lifts = np.maximum(scores, 0) if q_values else (scores / np.maximum(1 - scores, 1e-7)) ** TRUST
    return np.asarray(lifts * values[:, NAMES.index("share")])
