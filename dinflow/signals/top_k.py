"""From a model's scores to a list."""

import numpy as np

# The best of hundreds of noisy odds are the luckiest too, and they hold each item's past trend. So they count less.
TRUST = 0.25


def top_k(scores: np.ndarray, count: int) -> np.ndarray:
    """The places of the best scores along the last axis, best first. The earlier of two equal ones wins."""
    return np.argsort(-scores, kind="stable")[..., :count]


def with_popularity(scores: np.ndarray, shares: np.ndarray) -> np.ndarray:
    """Put popularity back into the scores of a model that was trained against equally popular negatives."""
    return np.asarray((scores / np.maximum(1 - scores, 1e-7)) ** TRUST * shares)
