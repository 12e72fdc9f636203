"""For a few requests, the past behaviours that the challenger's attention weighed most."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from dinflow.training.data.window import Window
from dinflow.training.gate.comparison import GateComparison
from dinflow.training.gate.scoring import UnusableModel

WITHOUT_ATTENTION = ("base", "afm", "drn")
EXAMPLES = 3
BEHAVIOURS = 8
LOOKED_AT = 500


@dataclass(frozen=True)
class WeightedBehaviour:
    item: str
    age: int
    """Milliseconds before the request."""
    weight: float


@dataclass(frozen=True)
class Example:
    candidate: str
    label: int
    score: float
    taken: int
    heaviest: list[WeightedBehaviour]


def examples(comparison: GateComparison, gaps: list[str]) -> list[Example]:
    rows = comparison.rows
    sizes = rows.requests["candidates"].map(len).to_numpy()
    labels = rows.labels[np.cumsum(sizes) - sizes]
    requests = _choose(rows.requests)
    if comparison.challenger.model in WITHOUT_ATTENTION or requests.empty:
        return []
    try:
        answers = comparison.scorer(comparison.challenger).explain(requests)
    except UnusableModel as error:
        gaps.append(f"The attention of {comparison.challenger} is not shown: {error}.")
        return []
    found = []
    for request, (scores, attention) in zip(requests.itertuples(), answers.values, strict=True):
        history = zip(request.history_items, request.history_times, request.history_labels, attention[0], strict=True)
        taken = [WeightedBehaviour(item, request.time - time, weight) for item, time, label, weight in history if label]
        # By size, because DIN's weights may be negative.
        heaviest = sorted(taken, key=lambda behaviour: -abs(behaviour.weight))[:BEHAVIOURS]
        label = int(labels[request.Index])
        found.append(Example(request.candidates[0], label, scores[0], len(taken), heaviest))
    return found


def categories(window: Window, shown: list[Example]) -> dict[str, list[str]]:
    """Look up the examples' categories, since ids alone do not tell why a behaviour mattered."""
    ids = [each.candidate for each in shown] + [behaviour.item for each in shown for behaviour in each.heaviest]
    if not (window.items and ids):
        return {}
    items = window.lake.table(window.items[-1].folder, pc.field("id").isin(ids)).to_pylist()
    return {item["id"]: item.get("categories") or [] for item in items}


def _choose(requests: pd.DataFrame) -> pd.DataFrame:
    """Draw requests of different users, preferring histories that give the attention a choice."""
    drawn = requests.sample(min(LOOKED_AT, len(requests)), random_state=0)
    taken = drawn["history_labels"].map(sum).clip(upper=BEHAVIOURS)
    best_first = taken[taken > 0].sort_values(ascending=False, kind="stable").index
    return drawn.loc[best_first].drop_duplicates("user_id").head(EXAMPLES)
