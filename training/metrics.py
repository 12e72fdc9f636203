"""How good a model's scores are."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from sklearn.metrics import log_loss, roc_auc_score


def quality(labels: np.ndarray, scores: np.ndarray) -> dict[str, float]:
    """AUC, log loss and calibration, which is the mean score over the share of positives."""
    return {
        "auc": float(roc_auc_score(labels, scores)),
        "log_loss": float(log_loss(labels, scores)),
        "calibration": float(scores.mean() / labels.mean()),
    }


class ListQuality(NamedTuple):
    """How good each request's list is."""

    starts: np.ndarray
    sizes: np.ndarray
    clicks: np.ndarray
    precision: np.ndarray
    ndcg: np.ndarray
    """0 for a request with no click."""


def best_first(scores: np.ndarray, owners: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Sort rows by score within their lists, which `owners` numbers in rising order. Also returns the ranks."""
    # Ties are broken at random, since the clicked row often comes first.
    order = np.lexsort((np.random.default_rng(0).random(len(scores)), -scores, owners))
    return order, np.arange(len(order)) - np.searchsorted(owners, owners)


def list_quality(labels: np.ndarray, scores: np.ndarray, requests: np.ndarray, top: int) -> ListQuality:
    """Measure each request's `top` best-scored rows. `requests` numbers each row's request, rising."""
    _, starts, owners, sizes = np.unique(requests, return_index=True, return_inverse=True, return_counts=True)
    order, ranks = best_first(scores, owners)
    hits, clicks = labels[order] * (ranks < top), np.bincount(owners, labels).astype(int)
    ideal = _summed_gains(top)[np.clip(clicks, 1, top)]
    ndcg = np.bincount(owners, hits / np.log2(ranks + 2)) / ideal
    return ListQuality(starts, sizes, clicks, np.bincount(owners, hits) / np.minimum(sizes, top), ndcg)


def single_ndcgs(labels: np.ndarray, scores: np.ndarray, owners: np.ndarray, top: int) -> np.ndarray:
    """The nDCG of lists with at most one positive each, with no sorting. Ties count as their mean over all orders."""
    own = np.full(owners[-1] + 1, np.nan)
    own[owners[labels > 0]] = scores[labels > 0]
    higher, tied = (
        np.bincount(owners[each], minlength=len(own)) for each in (scores > own[owners], scores == own[owners])
    )
    gains = _summed_gains(top)
    return np.asarray((gains[np.minimum(higher + tied, top)] - gains[np.minimum(higher, top)]) / np.maximum(tied, 1))


def _summed_gains(top: int) -> np.ndarray:
    """What the first 0, 1, ... `top` places of a list are worth together."""
    return np.append(0, np.cumsum(1 / np.log2(np.arange(top) + 2)))


def group_aucs(labels: np.ndarray, scores: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """The AUC of each group, numbered from 0, or NaN if it has one class."""
    ranks = pd.Series(scores).groupby(groups).rank().to_numpy()
    rows, positives, rank_sums = (np.bincount(groups, weights) for weights in (None, labels, ranks * labels))
    pairs = positives * (rows - positives)
    return np.asarray((rank_sums - positives * (positives + 1) / 2) / np.where(pairs > 0, pairs, np.nan))


def grouped_auc(labels: np.ndarray, scores: np.ndarray, users: np.ndarray) -> float | None:
    """The mean AUC of users with both labels, weighted by their rows. None if there is no such user."""
    groups, _ = pd.factorize(users)
    mixed = ~np.isnan(aucs := group_aucs(labels, scores, groups))
    return float(np.average(aucs[mixed], weights=np.bincount(groups)[mixed])) if mixed.any() else None
