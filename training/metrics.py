"""How good a model's scores are."""

import numpy as np
import pandas as pd
from sklearn.metrics import log_loss, roc_auc_score


def quality(labels: np.ndarray, scores: np.ndarray) -> dict[str, float]:
    """`calibration` is the mean score over the share of positives: 1 is right, more is too hopeful."""
    return {
        "auc": float(roc_auc_score(labels, scores)),
        "log_loss": float(log_loss(labels, scores)),
        "calibration": float(scores.mean() / labels.mean()),
    }


def grouped_auc(labels: np.ndarray, scores: np.ndarray, users: np.ndarray) -> float | None:
    """The mean AUC of users with both labels, weighted by their rows. None if there is no such user."""
    groups, _ = pd.factorize(users)
    ranks = pd.Series(scores).groupby(groups).rank().to_numpy()
    rows, positives, rank_sums = (np.bincount(groups, weights) for weights in (None, labels, ranks * labels))
    pairs = positives * (rows - positives)
    mixed = pairs > 0
    if not mixed.any():
        return None
    wins = rank_sums - positives * (positives + 1) / 2
    return float(np.average(wins[mixed] / pairs[mixed], weights=rows[mixed]))
