"""The gate's rules: from scores to a verdict, with no reading or writing."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dinflow.training.gate.bootstrap import Bootstrap, Estimate
from dinflow.training.gate.score_checks import Metric, ScoreChecks

CLEARLY = 0.99
"""The confidence of the checks against chance and popularity."""
COMPARISON = 0.95
"""The confidence of the comparison with the champion."""
LEAP = 0.4
"""The share of the way from the usual AUC to 1 that a day's new data alone does not explain."""
MIN_ROWS = 100
MIN_ROWS_OF_A_CLASS = 10


@dataclass(frozen=True)
class Verdict:
    passed: bool
    reason: str
    """A clause about the challenger, to follow a colon."""
    evidence: dict[str, float] = field(default_factory=dict)

    def then(self, following: Callable[[], Verdict | None]) -> Verdict:
        """Go on to a further check, unless this one has failed."""
        if not self.passed or (other := following()) is None:
            return self
        return Verdict(other.passed, f"{self.reason}; {other.reason}", self.evidence | other.evidence)


def check_alone(
    labels: NDArray[Any],
    users: NDArray[Any],
    scores: NDArray[Any],
    popularity: NDArray[Any],
    usual_auc: float = 1,
    floors: bool = True,
) -> Verdict:
    if not has_both_classes(labels):
        return Verdict(False, f"the gate's {len(labels):,} rows do not hold both classes, so it has no AUC")
    bootstrap = Bootstrap(labels, users)
    auc = bootstrap.auc(scores)
    return judge_alone(auc.estimate(), (auc - bootstrap.auc(popularity)).estimate(), len(labels), usual_auc, floors)


def judge_alone(
    auc: Estimate, over_popularity: Estimate, rows: int, usual_auc: float = 1, floors: bool = True
) -> Verdict:
    """Refuse an AUC that leaps and, with `floors`, one not clearly above chance or clearly below popularity."""
    popularity = auc.value - over_popularity.value
    evidence = {"rows": rows, "users": auc.users, "auc": auc.value, "popularity_auc": popularity}
    low, high = auc.interval(CLEARLY)
    if floors and low <= 0.5:
        interval = f"{CLEARLY:.0%} interval {max(low, 0):.4f} to {min(high, 1):.4f}"
        basis = f"{interval}; rows: {rows:,}, users: {auc.users:,}"
        return Verdict(False, f"its AUC of {auc.value:.4f} is not clearly above 0.5 ({basis})", evidence)
    if floors and over_popularity.interval(CLEARLY)[1] < 0:
        reason = f"its AUC of {auc.value:.4f} is clearly below item popularity's {popularity:.4f}"
        return Verdict(False, reason, evidence)
    if low > usual_auc + LEAP * (1 - usual_auc):
        reason = (
            f"its AUC leaps to {auc.value:.4f} from at most {usual_auc:.4f} with the same settings, which is a sign "
            "that the log gives its labels away. If the log is right, add the day to `quality.accept` and run it again"
        )
        return Verdict(False, reason, evidence | {"usual_auc": usual_auc})
    return Verdict(True, f"its AUC is {auc.value:.4f} (item popularity: {popularity:.4f})", evidence)


def has_both_classes(labels: NDArray[Any]) -> bool:
    return _rows_of_rarer_class(labels) > 0


def enough_to_compare(labels: NDArray[Any]) -> bool:
    return len(labels) >= MIN_ROWS and _rows_of_rarer_class(labels) >= MIN_ROWS_OF_A_CLASS


def compare(
    labels: NDArray[Any],
    users: NDArray[Any],
    requests: NDArray[Any],
    challenger: NDArray[Any],
    champion: NDArray[Any],
    checks: ScoreChecks,
    fresher: bool = True,
) -> Verdict:
    bootstrap = Bootstrap(labels, users)
    new, old = (checks.measure(bootstrap, scores, requests) for scores in (challenger, champion))
    return judge_comparison({metric: (new[metric] - old[metric]).estimate() for metric in new}, len(labels), fresher)


def judge_comparison(changes: dict[Metric, Estimate], rows: int, fresher: bool = True, unit: str = "rows") -> Verdict:
    """Refuse what is worse beyond a margin. Each change is challenger minus champion.

    Only a fresher challenger, which knows newer items, has the benefit of the doubt.
    """
    evidence = {f"compared_{unit}": rows} | {f"{metric.key}_change": change.value for metric, change in changes.items()}
    on_rows = f"on {rows:,} {unit} that the champion{'' if fresher else ' of the same day'} has not seen"
    for metric, change in changes.items():
        low, high = change.interval(COMPARISON)
        if -metric.better * change.value > metric.margin and not (fresher and low <= 0 <= high):
            reason = (
                f"{on_rows}, {metric.name} changes by {change.value:+.4f} ({COMPARISON:.0%} interval {low:+.4f} to "
                f"{high:+.4f}), which is worse beyond the margin of {metric.margin:g}"
            )
            return Verdict(False, reason, evidence)
    *moves, last = (f"{metric.name} by {change.value:+.4f}" for metric, change in changes.items())
    listed = f"{', '.join(moves)} and {last}" if moves else last
    return Verdict(True, f"{on_rows}, {listed.replace(' by', ' changes by', 1)}", evidence)


def _rows_of_rarer_class(labels: NDArray[Any]) -> int:
    positives = int(np.count_nonzero(labels))
    return min(positives, len(labels) - positives)
