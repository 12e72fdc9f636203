"""The lists of the challenger, the champion and the simple rules side by side."""

from contextlib import suppress
from dataclasses import dataclass

from dinflow.registry.artifacts import FilesUnavailable
from dinflow.training.gate.bootstrap import Estimate, Floats
from dinflow.training.gate.decision import Judgement
from dinflow.training.gate.list_rules import ListJudge
from dinflow.training.gate.rules import enough_to_compare
from dinflow.training.gate.scoring import UnusableModel


@dataclass(frozen=True)
class ListRow:
    name: str
    role: str
    overall: Estimate
    over_rule: Estimate | None
    by_age: list[float | None]
    """Of the fresh lists, and of those that were made earlier."""
    figures: dict[str, float]


@dataclass(frozen=True)
class ListTable:
    judge: ListJudge
    lines: list[ListRow]


def list_table(judgement: Judgement) -> ListTable | None:
    """A version that cannot be scored is left out, as is a champion that has seen some of the lists."""
    comparison, champion = judgement.comparison, judgement.champion
    if (judge := comparison.list_judge) is None:
        return None
    versions = {"challenger": comparison.challenger}
    if champion and judge.lists.times.min() >= champion.gate_from:
        versions["champion"] = champion
    scored: list[tuple[str, str, Floats]] = []
    for role, version in versions.items():
        with suppress(UnusableModel, FilesUnavailable):
            scored.append((f"{version.model} v{version.version}", role, comparison.list_scores(version)))
    scored += [(name, "rule", scores) for name, scores in judge.rules.items()]
    floor = judge.resampled(next(iter(judge.rules.values())))
    halves = [ListJudge(judge.lists, judge.lists.lagged == lagged) for lagged in (False, True)]
    lines = []
    for name, role, scores in scored:
        own = judge.resampled(scores)
        by_age = [half.value(scores) if enough_to_compare(half.labels) else None for half in halves]
        over_rule = None if role == "rule" else (own - floor).estimate()
        lines.append(ListRow(name, role, own.estimate(), over_rule, by_age, judge.figures(scores)))
    return ListTable(judge, lines)
