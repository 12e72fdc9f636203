"""AUC and log loss with intervals, from a paired bootstrap over users.

A user's rows are not independent, so users are what is drawn. A draw only changes how often each row
counts: the scores are sorted once, and each draw then costs one pass over the rows.
"""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import stats

Floats = NDArray[np.float64]
DRAWS = 500
# Keeps the loss of a saturated float32 probability finite.
EPSILON = 1e-7


@dataclass(frozen=True)
class Estimate:
    value: float
    error: float
    """The standard error."""
    users: int

    def interval(self, confidence: float) -> tuple[float, float]:
        """Student's interval, as a bootstrap's own percentiles are too narrow with few users."""
        if self.users < 2 or not math.isfinite(self.error):
            return -math.inf, math.inf
        reach = float(stats.t.ppf((1 + confidence) / 2, self.users - 1)) * self.error
        return self.value - reach, self.value + reach


@dataclass(frozen=True)
class Resampled:
    """A metric on the rows as they are, and on each draw. Differences are taken draw by draw."""

    value: float
    draws: Floats
    users: int

    def __sub__(self, other: Resampled) -> Resampled:
        return Resampled(self.value - other.value, self.draws - other.draws, self.users)

    def estimate(self) -> Estimate:
        # A draw that holds one class only has no AUC.
        defined = self.draws[np.isfinite(self.draws)]
        return Estimate(self.value, float(defined.std(ddof=1)) if len(defined) > 1 else math.inf, self.users)


class Bootstrap:
    """Resamples users. Every metric of one instance sees the same draws, which pairs them."""

    def __init__(self, labels: NDArray[Any], users: NDArray[Any], draws: int = DRAWS, seed: int = 0) -> None:
        self.positive = labels > 0
        distinct, self._user_of_row = np.unique(users, return_inverse=True)
        self.users = len(distinct)
        random = np.random.default_rng(seed)
        self.counts = np.ones((1 + draws, self.users), np.uint8)
        """[1 + draws, users]: how often each user counts, in sorted order. The first row is the data itself."""
        for counts in self.counts[1:]:
            counts[:] = np.bincount(random.integers(self.users, size=self.users), minlength=self.users)

    def auc(self, scores: NDArray[Any]) -> Resampled:
        order = np.argsort(scores, kind="stable")
        positives, negatives = order[self.positive[order]], order[~self.positive[order]]
        below = np.searchsorted(scores[negatives], scores[positives], "left")
        not_above = np.searchsorted(scores[negatives], scores[positives], "right")
        positive_users, negative_users = self._user_of_row[positives], self._user_of_row[negatives]
        negatives_before = np.zeros(len(negatives) + 1, np.int64)
        values = np.full(len(self.counts), np.nan)
        for draw, counts in enumerate(self.counts):
            np.cumsum(counts[negative_users], dtype=np.int64, out=negatives_before[1:])
            weights = counts[positive_users].astype(np.int64)
            if pairs := weights.sum() * negatives_before[-1]:
                # The mean of the two ranks counts a tie as half.
                values[draw] = weights @ (negatives_before[below] + negatives_before[not_above]) / (2 * pairs)
        return Resampled(float(values[0]), values[1:], self.users)

    def log_loss(self, scores: NDArray[Any]) -> Resampled:
        probabilities = np.clip(scores.astype(np.float64), EPSILON, 1 - EPSILON)
        return self.mean(-np.log(np.where(self.positive, probabilities, 1 - probabilities)), slice(None))

    def mean(self, values: NDArray[Any], rows: NDArray[Any] | slice) -> Resampled:
        """The resampled mean of values that belong to these rows."""
        totals, sizes = (np.bincount(self._user_of_row[rows], each, self.users) for each in (values, None))
        with np.errstate(invalid="ignore"):
            means = np.array([(counts * totals).sum() / (counts @ sizes) for counts in self.counts])
        return Resampled(float(means[0]), means[1:], self.users)
