"""Put the report together as one HTML page that needs nothing else."""

import math
from datetime import datetime
from functools import partial
from pathlib import Path
from typing import Any
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
from jinja2 import Environment, FileSystemLoader, StrictUndefined

from dinflow.registry.versions import Version, command
from dinflow.training.data.gate_rows import GateRows
from dinflow.training.data.window import Window
from dinflow.training.gate.bootstrap import Estimate
from dinflow.training.gate.decision import Judgement
from dinflow.training.gate.rules import COMPARISON, MIN_ROWS_OF_A_CLASS
from dinflow.training.report.attention import WITHOUT_ATTENTION, categories, examples
from dinflow.training.report.contenders import Contender, gather
from dinflow.training.report.list_table import list_table
from dinflow.training.report.model_table import model_table
from dinflow.training.report.plots import calibration_plot, roc_plot
from dinflow.training.report.slices import slices
from dinflow.training.report.volume import volumes


def render(
    window: Window, challengers: list[Version], judgement: Judgement, new_day: dict[str, float], gaps: list[str]
) -> str:
    """Render the report as HTML. What cannot be shown is added to `gaps`, which the page lists."""
    comparison, zone = judgement.comparison, ZoneInfo(window.settings.timezone)
    contenders = gather(judgement, challengers, gaps)
    shown = examples(comparison, gaps) if contenders[0].role == "challenger" else []
    environment = Environment(
        loader=FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"interval": _interval, "age": _age}
    return environment.get_template("report.html").render(
        settings=window.settings,
        policy=window.policy,
        label=window.label,
        command=partial(command, policy=window.policy),
        decision=judgement.decision,
        challenger=comparison.challenger,
        champion=judgement.champion,
        since=datetime.fromtimestamp(int(comparison.rows.times.min()) // 1000, zone),
        new_day=new_day,
        lists=list_table(judgement),
        volumes=volumes(window.lake.manifest(), window.day),
        attends=comparison.challenger.model not in WITHOUT_ATTENTION,
        examples=shown,
        categories=categories(window, shown),
        gaps=gaps,
        confidence=f"{COMPARISON:.0%}",
        min_rows=MIN_ROWS_OF_A_CLASS,
        **_quality(contenders, comparison.rows, judgement.champion),
    )


def _quality(contenders: list[Contender], rows: GateRows, champion: Version | None) -> dict[str, Any]:
    labels, everything = rows.labels, np.ones(len(rows.labels), bool)
    if not 0 < labels.sum() < len(labels):
        return {"overall": None}
    # In sorted order, so that the draws are those of the gate.
    users = pd.factorize(rows.users, sort=True)[0]
    unseen = rows.times >= champion.gate_from if champion else everything
    # A champion that has seen some of the rows appears only in a table of the others.
    fair = [each for each in contenders if each.role != "champion" or unseen.all()]
    return {
        "contenders": fair,
        "overall": model_table(fair, labels, users, everything),
        "unseen": model_table(contenders, labels, users, unseen) if len(fair) < len(contenders) else None,
        "slices": slices(fair, rows, users),
        "roc": roc_plot(fair, labels),
        "calibration": calibration_plot(fair, labels) if fair[0].has_probabilities else None,
    }


def _interval(estimate: Estimate) -> tuple[float, float] | None:
    low, high = estimate.interval(COMPARISON)
    return (low, high) if math.isfinite(low) else None


def _age(milliseconds: int) -> str:
    units = (("d", 86_400_000), ("h", 3_600_000), ("min", 60_000))
    return next((f"{milliseconds // size} {unit}" for unit, size in units if milliseconds >= size), "< 1 min")
