"""The daily DAG's steps, in order, without a scheduler."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import date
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
    for day in build(config, first, last):
        versions = []
        for model in settings.models:
            # The later days of a range start warm from the first.
            version = train(settings, day, model, cold and not results)
            versions.append(version)
            scores = f"validation AUC {version.validation_auc:.4f}, AUC {version.auc:.4f}"
            report(f"{day}  {model} is version {version.version}: {scores}.")
        decision = gate(settings, day)
        report(f"{day}  {decision.reason}")
        location = report_of(settings, decision)
        if decision.action != "skipped":
            report(f"{day}  Report: {location}" if location else f"{day}  This decision has no report.")
        results.append(DayResult(day, versions, decision, location))
    return results
