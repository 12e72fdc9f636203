"""`dinflow build` and `dinflow retract`."""

import os
from pathlib import Path
from typing import Annotated

import typer

from dinflow.cli.options import DEFAULT_CONFIG, AsJson, Config, Day, console, emit_json
from dinflow.core.days import moment_of
from dinflow.core.errors import InputError
from dinflow.core.progress import printable
from dinflow.pipeline.spark.submit import submit
from dinflow.settings import load_settings

File = Annotated[str, typer.Argument(metavar="FILE", help="A file of events or clicks, deleted or not.")]
Start = Annotated[str | None, typer.Option("--from", metavar="TIME", help="Only rows from this day or time on.")]
Until = Annotated[str | None, typer.Option(metavar="TIME", help="Only rows before this day or time.")]
DryRun = Annotated[bool, typer.Option("--dry-run", help="Count the rows, and drop none.")]


def build(config: Config = DEFAULT_CONFIG, day: Day = None, as_json: AsJson = False) -> None:
    """Bring the lake up to date, and train nothing.

    Samples are built up to --day, or else up to the log's last complete day.
    """
    from dinflow.lake.storage import Lake
    from dinflow.pipeline.build import days_if_built

    fresh = days_if_built(config, None, day, for_training=False)
    report = {"days": fresh} if fresh else submit(config, "update", {"--day": day})
    days = Lake.of(load_settings(config)).manifest().retained_days()
    built, events = report["days"][-1], sum(totals.events for totals in days.values())
    if as_json:
        emit_json({"day": built, "events": events, "notes": report.get("notes", [])})
    else:
        console.print(f"The lake has {events:,} events from {min(days)} to {max(days)}, and samples up to {built}.")


def retract(
    file: File,
    config: Config = DEFAULT_CONFIG,
    start: Start = None,
    until: Until = None,
    dry_run: DryRun = False,
    as_json: AsJson = False,
) -> None:
    """Drop the rows that came from a file and that it no longer holds: all of them, if it was deleted.

    Of a rolling export, that is all of its past, so give a range of time. This cannot be undone.
    """
    from dinflow.jobs.maintenance.find_source import find_source
    from dinflow.lake.storage import Lake

    settings = load_settings(config)
    first, end = (moment_of(text, settings.timezone) if text else None for text in (start, until))
    if first and end and first >= end:
        raise InputError("--until must be later than --from. For one whole day, give the next as --until.")
    location = file if "://" in file else os.path.normpath(Path(file).expanduser().absolute())
    # A wrong name is told at once, without the wait for Spark.
    _, _, exists = find_source(settings, Lake.of(settings).manifest(), location)
    report = submit(config, "retract", {"--file": location, "--start": first, "--until": end, "--dry-run": dry_run})
    if as_json:
        emit_json(report)
        return
    if not (days := report["days"]):
        advice = " Those that it still holds stay, until the file is deleted." * (exists and not (start or until))
        console.print(printable(f"No rows of {file} are to be dropped.{advice}"), soft_wrap=True)
        return
    rows = f"{report['rows']:,} rows of {printable(file)}, from {days[0]} to {days[-1]}"
    done = f"Dropped {rows}. The lake has {report['events'] or 0:,} events fewer; `dinflow run` trains without them."
    done += " If the champion has learned them, run `dinflow rollback`."
    console.print(f"Would drop {rows}." if dry_run else done, soft_wrap=True)
