"""What `spark-submit` runs. Bad input prints one line and exits with status 2."""

import json
import sys
from argparse import ArgumentParser, Namespace
from datetime import date
from pathlib import Path
from typing import Any

from pyspark.sql import SparkSession

from dinflow.core.days import now_ms
from dinflow.core.errors import DinflowError
from dinflow.jobs.build import build_lake, locked_lake
from dinflow.jobs.check.job import check_input
from dinflow.jobs.maintenance.retention import remove_old_days
from dinflow.jobs.maintenance.retraction import Retraction, retract
from dinflow.jobs.plan.day_choice import WantedDays
from dinflow.jobs.plan.freshness import days_if_fresh
from dinflow.jobs.samples.export import export_samples
from dinflow.jobs.transitions.cutoff import cutoff_if_fresh
from dinflow.jobs.transitions.job import build_transitions
from dinflow.lake.storage import Lake
from dinflow.settings import Settings, load_settings


def run(arguments: Namespace) -> dict[str, Any]:
    """The command's report. Its `notes` tell what became of the earlier rows of files that changed."""
    settings, started = load_settings(arguments.config), now_ms()
    report = _run(settings, arguments)
    changes = [] if arguments.command == "check" else Lake.of(settings).manifest().changes
    notes = [str(change) for change in changes if change.time >= started and not change.retracted]
    return report | {"notes": [*notes, *report.get("notes", [])]} if notes else report


def _run(settings: Settings, arguments: Namespace) -> dict[str, Any]:
    session = SparkSession.builder.appName(f"{settings.name} {arguments.command}")
    if arguments.command == "check":
        return check_input(session.getOrCreate(), settings)
    if arguments.command == "forget":
        with locked_lake(session.getOrCreate(), settings):
            return {}
    if arguments.command == "retention":
        return {"days": [day.isoformat() for day in remove_old_days(session.getOrCreate(), settings, arguments.day)]}
    if arguments.command == "retract":
        retraction = Retraction(arguments.file, arguments.start, arguments.until, arguments.dry_run)
        return retract(session.getOrCreate(), settings, retraction)
    if arguments.command == "transitions":
        when = arguments.day, arguments.until
        cutoff = cutoff_if_fresh(settings, Lake.of(settings).manifest(), *when)
        return {"cutoff": cutoff or build_transitions(session.getOrCreate(), settings, *when)}
    wanted = WantedDays(arguments.first, arguments.day, for_training=arguments.command == "build")
    days = days_if_fresh(settings, Lake.of(settings).manifest(), wanted)
    days = days or build_lake(session.getOrCreate(), settings, wanted)
    if arguments.command == "recommend":
        return _recommend(session.getOrCreate(), settings, days[-1], arguments)
    report: dict[str, Any] = {"days": [day.isoformat() for day in days]}
    if arguments.command == "export":
        report["rows"] = export_samples(session.getOrCreate(), settings, days[0], days[-1], arguments.out)
    return report


def _recommend(spark: SparkSession, settings: Settings, day: date, arguments: Namespace) -> dict[str, Any]:
    # Imported here, because the other commands need no MLflow.
    from dinflow.jobs.recommend.job import BatchRecommender, default_out
    from dinflow.registry.versions import CHAMPION, Registry

    registry = Registry(settings)
    top, out = arguments.top or settings.recommend.top, arguments.out or default_out(settings, day)
    return BatchRecommender(spark, registry).run(registry.alias(CHAMPION), day, top, out)


def main() -> int:
    parser = ArgumentParser(description=__doc__)
    commands = "build", "check", "export", "forget", "recommend", "retention", "retract", "transitions", "update"
    parser.add_argument("command", choices=commands, help="`update` is a build whose day need not be fit to train on")
    parser.add_argument("--config", type=Path, required=True)
    parser.add_argument("--day", type=date.fromisoformat)
    parser.add_argument("--from", dest="first", type=date.fromisoformat)
    parser.add_argument("--until", type=int, help="epoch milliseconds, for `transitions` and `retract`")
    parser.add_argument("--start", type=int, help="epoch milliseconds, for `retract`")
    parser.add_argument("--file", help="the source file to retract")
    parser.add_argument("--dry-run", action="store_true")
    parser.add_argument("--out", type=Path, help="the file that `export` or `recommend` writes")
    parser.add_argument("--top", type=int)
    parser.add_argument("--report", type=Path, help="a file for the result, or the error, as JSON")
    arguments = parser.parse_args()
    try:
        report, status = run(arguments), 0
    except DinflowError as error:
        report, status = {"error": str(error)}, error.exit_status
    finally:
        # Stopped first, so that the message is among the last lines, which are those Airflow shows.
        if session := SparkSession.getActiveSession():
            session.stop()
    if arguments.report:
        arguments.report.write_text(json.dumps(report), encoding="utf-8")
    print(f"dinflow: {' '.join(report['error'].split()) if status else json.dumps(report)}", flush=True)
    return status


if __name__ == "__main__":
    sys.exit(main())
