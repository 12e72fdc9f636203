"""The daily DAG's steps, in order, without a scheduler."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, date, datetime
from pathlib import Path

from dinflow.core.errors import InputError
from dinflow.core.promotions import Record
from dinflow.core.registry import Version
from dinflow.core.settings import load_settings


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
    from dinflow.pipeline.build import build
    from dinflow.pipeline.gate import gate, report_of
    from dinflow.pipeline.train import train

    if first and last and first > last:
        raise InputError(f"--from {first} is after --day {last}. Swap them.")
    settings = load_settings(config)
    report("Bringing the lake up to date.")
    results: list[DayResult] = []
    days, started = build(config, first, last), datetime.now(UTC).replace(microsecond=0)
    for day in days:
        versions = []
        for model in settings.models:
            version = train(settings, day, model, days[0] if cold else None)
            versions.append(version)
            scores = f"validation AUC {version.validation_auc:.4f}, AUC {version.auc:.4f}"
            verb = "was trained earlier as" if version.created < started.timestamp() * 1000 else "is"
            report(f"{day}  {model} {verb} version {version.version}: {scores}.")
        decision = gate(settings, day)
        repeated = f"Decided earlier, in record {decision.number}: " if decision.time < started else ""
        report(f"{day}  {repeated}{decision.reason}")
        location = report_of(settings, decision)
        if decision.action != "skipped":
            report(f"{day}  Report: {location}" if location else f"{day}  This decision has no report.")
        results.append(DayResult(day, versions, decision, location))
    return results
