"""AUC by kind of user, kind of item and length of history."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from dinflow.training.data.gate_rows import GateRows
from dinflow.training.gate.bootstrap import Bootstrap, Estimate
from dinflow.training.gate.rules import MIN_ROWS_OF_A_CLASS
from dinflow.training.report.contenders import Contender

HISTORY_EDGES = (1, 5, 20, 50)
DRAWS = 50  # enough to show which slices are noise


@dataclass(frozen=True)
class Slice:
    name: str
    rows: int
    positives: int
    aucs: list[Estimate]
    """One for each contender, or none if a class is too rare."""


def slices(contenders: list[Contender], rows: GateRows, users: np.ndarray) -> list[Slice]:
    lengths = np.repeat(*(rows.requests[column].map(len).to_numpy() for column in ("history_items", "candidates")))
    masks = {
        "New users (empty history)": lengths == 0,
        "Returning users": lengths > 0,
        "New items": rows.new_items,
        "Known items": ~rows.new_items,
        **{
            f"History of {low} to {end - 1}": (lengths >= low) & (lengths < end) for low, end in pairwise(HISTORY_EDGES)
        },
        f"History of {HISTORY_EDGES[-1]} or more": lengths >= HISTORY_EDGES[-1],
    }
    found = []
    for name, kept in masks.items():
        count, positives, aucs = int(kept.sum()), int(rows.labels[kept].sum()), []
        if min(positives, count - positives) >= MIN_ROWS_OF_A_CLASS:
            bootstrap = Bootstrap(rows.labels[kept], users[kept], DRAWS)
            aucs = [bootstrap.auc(each.scores[kept]).estimate() for each in contenders]
        found.append(Slice(name, count, positives, aucs))
    return found
