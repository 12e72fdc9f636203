"""The measure by which a log's lists are judged: in early stopping, in the choice of a challenger and at the gate."""

from typing import NamedTuple

import numpy as np
from sklearn.metrics import roc_auc_score

from dinflow.signals.rules import TOP
from dinflow.training.metrics import group_aucs, single_ndcgs

FEWEST_MIXED_REQUESTS = 30


class ListMeasure(NamedTuple):
    key: str
    name: str

    @property
    def retrieved(self) -> bool:
        return self == NDCG

    @property
    def pooled(self) -> bool:
        return self == POOLED_AUC

    def by_list(self, labels: np.ndarray, scores: np.ndarray, owners: np.ndarray) -> np.ndarray:
        """A value for each list, or NaN if it has none. Not for the pooled AUC."""
        return single_ndcgs(labels, scores, owners, TOP) if self.retrieved else group_aucs(labels, scores, owners)

    def of(self, labels: np.ndarray, scores: np.ndarray, owners: np.ndarray) -> float:
        return float(roc_auc_score(labels, scores) if self.pooled else np.nanmean(self.by_list(labels, scores, owners)))


NDCG = ListMeasure("list_ndcg", f"nDCG at {TOP}")
REQUEST_AUC = ListMeasure("request_auc", "AUC within a request")
POOLED_AUC = ListMeasure("signals_auc", "AUC with signals")


def list_measure(sampled: bool, labels: np.ndarray, sizes: np.ndarray) -> ListMeasure:
    """Pooled AUC also rewards knowing who clicks a lot, so it decides only where few requests have both classes."""
    if sampled:
        return NDCG
    clicks = np.add.reduceat(labels, np.cumsum(sizes) - sizes)
    mixed = (clicks > 0) & (clicks < sizes)
    return (
        REQUEST_AUC if mixed.sum() >= FEWEST_MIXED_REQUESTS and 2 * clicks[mixed].sum() >= clicks.sum() else POOLED_AUC
    )
