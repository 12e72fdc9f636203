"""`dinflow check` and `dinflow export samples`."""

import os
from pathlib import Path
from typing import Annotated

import typer
from rich.table import Table

from dinflow.cli.options import DEFAULT_CONFIG, AsJson, Config, Day, FromDay, console, emit_json
from dinflow.core.errors import InputError
from dinflow.core.settings import load_settings
from dinflow.pipeline.spark import submit

Out = Annotated[Path, typer.Option("--out", metavar="FILE", help="The Parquet file to write.")]

COUNTS = ("files", "rows", "rejected", "duplicates", "excluded", "forgotten", "users", "items", "positives")


def check(config: Config = DEFAULT_CONFIG, as_json: AsJson = False) -> None:
    """Read the input and report what is in it. Changes nothing."""
    _require_events(config)
    report = submit(config, "check", {})
    if as_json:
        emit_json(report)
        return
    table = Table.grid(padding=(0, 2))
    table.add_column()
    table.add_column(justify="right")
    for name in COUNTS:
        if report[name] or name not in ("excluded", "forgotten"):
            table.add_row(name, f"{report[name]:,}")
        if name == "rejected":
            for reason, rows in report["reasons"].items():
                table.add_row(f"  {reason}", f"{rows:,}")
    if report["clicks"]:
        table.add_row("clicks", f"{report['clicks']:,}")
        table.add_row("  with no impression", f"{report['clicks_without_impression']:,}")
    table.add_row("first day", report["first_day"])
    table.add_row("last day", report["last_day"])
    console.print(table)
    for note in report["notes"]:
        console.print(note, markup=False, soft_wrap=True)


def export_samples(
    out: Out, day: Day = None, first: FromDay = None, config: Config = DEFAULT_CONFIG, as_json: AsJson = False
) -> None:
    """Write the samples of a day, or of a range of days, to one flat Parquet file."""
    _require_events(config)
    out = writable(out)
    report = submit(config, "export", {"--from": first, "--day": day, "--out": out})
    if as_json:
        emit_json(report | {"out": str(out)})
    else:
        console.print(f"Wrote {report['rows']:,} samples to {out}", markup=False, soft_wrap=True)


def writable(out: Path) -> Path:
    out = out.resolve()
    nearest = next((folder for folder in out.parents if folder.exists()), out)
    if out.is_dir() or not nearest.is_dir() or not os.access(nearest, os.W_OK):
        raise InputError(f"Cannot write a file at {out}. Give --out a file name in a folder that you can write to.")
    out.parent.mkdir(parents=True, exist_ok=True)
    return out


def _require_events(config: Path) -> None:
    """A wrong path is told at once, without the wait for Spark."""
    from dinflow.core.sources import list_files

    list_files(load_settings(config).events.path, "events.path")
