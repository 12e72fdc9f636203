"""The first step: bring the lake up to date."""

from datetime import date
from pathlib import Path

from dinflow.jobs.plan.day_choice import WantedDays
from dinflow.jobs.plan.freshness import days_if_fresh
from dinflow.jobs.transitions.cutoff import cutoff_if_fresh
from dinflow.lake.storage import Lake
from dinflow.pipeline.spark.submit import submit
from dinflow.settings import load_settings


def build(config: Path, first: date | None, last: date | None) -> list[date]:
    """The days of the range that have events and enough of a past to train on. Starts Spark only if it must."""
    if days := days_if_built(config, first, last):
        return days
    report = submit(config, "build", {"--from": first, "--day": last})
    return [date.fromisoformat(day) for day in report["days"]]


def days_if_built(config: Path, first: date | None, last: date | None, for_training: bool = True) -> list[date] | None:
    settings = load_settings(config)
    return days_if_fresh(settings, Lake.of(settings).manifest(), WantedDays(first, last, for_training))


def build_transitions(config: Path, day: date | None, until: int | None) -> int:
    """Build DRN's transitions up to `until`, or else to the day's end, and give that cutoff."""
    settings = load_settings(config)
    fresh = cutoff_if_fresh(settings, Lake.of(settings).manifest(), day, until)
    return fresh or int(submit(config, "transitions", {"--day": day, "--until": until})["cutoff"])
