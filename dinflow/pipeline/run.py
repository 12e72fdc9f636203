"""The daily DAG's steps, in order, without a scheduler."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, date, datetime
from pathlib import Path
from typing import TYPE_CHECKING

from dinflow.core.progress import working
from dinflow.pipeline.build import build
from dinflow.pipeline.gate import gate, report_of
from dinflow.pipeline.train import train
from dinflow.pipeline.workers import assist, worker_group
from dinflow.registry.promotions import Record
from dinflow.registry.versions import Version
from dinflow.settings import Settings, load_settings

if TYPE_CHECKING:
    from dinflow.training.fit.multi_worker import WorkerGroup


@dataclass(frozen=True)
class DayResult:
    day: date
    versions: list[Version]
    decision: Record
    report: str | None
    """Where the gate's report is."""


def run(
    config: Path, first: date | None, last: date | None, cold: bool = False, report: Callable[[str], None] = print
) -> list[DayResult]:
    """Build the lake once, then train and gate each day that has events. Finished work is skipped."""
    settings = load_settings(config)
    with worker_group(settings) as workers:
        if workers and workers.rank:
            assist(settings, workers, report)
            return []
        report("Bringing the lake up to date.")
        days = build(config, first, last)
        return [_run_day(settings, day, days[0] if cold else None, workers, report) for day in days]


def _run_day(
    settings: Settings, day: date, cold_day: date | None, workers: WorkerGroup | None, report: Callable[[str], None]
) -> DayResult:
    versions, started = [], datetime.now(UTC)
    for model in settings.models:
        with working(f"Training {model} for {day}"):
            version = train(settings, day, model, cold_day, workers)
        versions.append(version)
        scores = f"validation AUC {version.validation_auc:.4f}, AUC {version.auc:.4f}"
        verb = "was trained earlier as" if version.created < started.timestamp() * 1000 else "is"
        report(f"{day}  {model} {verb} version {version.version}: {scores}.")
    with working(f"Judging {day}"):
        decision = gate(settings, day)
    report(f"{day}  {decision.told(started)}")
    location = report_of(settings, decision)
    if decision.action != "skipped":
        report(f"{day}  Report: {location}" if location else f"{day}  This decision has no report.")
    return DayResult(day, versions, decision, location)
