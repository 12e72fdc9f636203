"""The contenders side by side on one set of rows, with the intervals of the gate's own bootstrap."""

from dataclasses import dataclass

import numpy as np

from dinflow.training.gate.bootstrap import Bootstrap, Estimate
from dinflow.training.report.contenders import Contender


@dataclass(frozen=True)
class ModelRow:
    contender: Contender
    auc: Estimate
    rela_impr: float | None
    over_popularity: Estimate | None
    over_champion: Estimate | None
    log_loss: float | None
    log_loss_change: Estimate | None
    calibration: float | None


@dataclass(frozen=True)
class ModelTable:
    lines: list[ModelRow]
    rows: int
    users: int
    has_champion: bool
    yardstick: Contender
    has_rela_impr: bool


def model_table(contenders: list[Contender], labels: np.ndarray, users: np.ndarray, kept: np.ndarray) -> ModelTable:
    """Compare the contenders, of which popularity is the last, on the rows that `kept` marks."""
    bootstrap, places = Bootstrap(labels[kept], users[kept]), range(len(contenders))
    aucs = [bootstrap.auc(each.scores[kept]) for each in contenders]
    losses = {n: bootstrap.log_loss(contenders[n].scores[kept]) for n in places if contenders[n].has_probabilities}
    champion = next((n for n in places if contenders[n].role == "champion"), None)
    yardstick = next((n for n in places if _is_todays_base(contenders[n])), places[-1])
    lines = []
    for n, contender in enumerate(contenders):
        opponent = None if n == champion or not contender.version else champion
        lines.append(
            ModelRow(
                contender,
                auc=aucs[n].estimate(),
                rela_impr=None if n == yardstick else rela_impr(aucs[n].value, aucs[yardstick].value),
                over_popularity=(aucs[n] - aucs[-1]).estimate() if contender.version else None,
                over_champion=None if opponent is None else (aucs[n] - aucs[opponent]).estimate(),
                log_loss=losses[n].value if n in losses else None,
                log_loss_change=(losses[n] - losses[opponent]).estimate()
                if n in losses and opponent in losses
                else None,
                calibration=float(contender.scores[kept].mean() / labels[kept].mean()) if n in losses else None,
            )
        )
    measurable = aucs[yardstick].value > 0.5
    return ModelTable(lines, int(kept.sum()), bootstrap.users, champion is not None, contenders[yardstick], measurable)


def rela_impr(auc: float, yardstick: float) -> float | None:
    """The relative gain over a yardstick, both counted from chance (Zhou et al., KDD 2018)."""
    return (auc - 0.5) / (yardstick - 0.5) - 1 if yardstick > 0.5 else None


def _is_todays_base(contender: Contender) -> bool:
    return contender.role != "champion" and contender.version is not None and contender.version.model == "base"
