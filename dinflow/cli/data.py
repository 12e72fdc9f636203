"""`dinflow init` and `dinflow check`."""

import shlex
from pathlib import Path
from typing import Annotated, Any

import typer
from rich import box
from rich.table import Column, Table

from dinflow.cli.options import DEFAULT_CONFIG, AsJson, Config, console, emit_json
from dinflow.core.progress import printable
from dinflow.pipeline.spark.submit import submit
from dinflow.settings import load_settings

Log = Annotated[str, typer.Argument(metavar="LOG", help="A file, a folder, or a glob in quotes.")]
Separator = Annotated[str | None, typer.Option(metavar="TEXT", help="If it is none of , ; | :: and a tab.")]
Encoding = Annotated[str, typer.Option(metavar="NAME", help="Such as cp1252, gbk or utf-16.")]

COUNTS = ("files", "rows", "rejected", "duplicates", "excluded", "forgotten", "users", "items", "positives")


def init(
    log: Log,
    config: Config = DEFAULT_CONFIG,
    separator: Separator = None,
    encoding: Encoding = "utf-8",
    as_json: AsJson = False,
) -> None:
    """Look at the first rows of a log, and write settings for it to review."""
    from dinflow.proposal.settings_file import propose

    proposal = propose(log, config, separator, encoding)
    if as_json:
        emit_json(proposal)
        return
    console.print(printable(f"Wrote {config}:\n\n{proposal.text}"), soft_wrap=True)
    if proposal.undecided:
        console.print("To decide:", style="bold yellow")
        console.print("".join(f"  {printable(point)}\n" for point in proposal.undecided), soft_wrap=True)
    option = "" if config == DEFAULT_CONFIG else f" --config {shlex.quote(str(config))}"
    console.print(f"Next: dinflow check{option}", soft_wrap=True)


def check(config: Config = DEFAULT_CONFIG, as_json: AsJson = False) -> None:
    """Read the input and report what is in it. Changes nothing."""
    require_events(config)
    report = submit(config, "check", {})
    if as_json:
        emit_json(report)
        return
    console.print(_counts(report))
    console.print(_rows("The earliest events, as read", report["first_events"]))
    if rejected := report["first_rejected"]:
        console.print(_rows("The first rejected rows", [row | {"file": Path(row["file"]).name} for row in rejected]))
    for note in report["notes"]:
        console.print(printable(note), soft_wrap=True)


def require_events(config: Path) -> None:
    """Fail at once if `events.path` has no files, without the wait for Spark."""
    from dinflow.lake.input_files import list_files

    events = load_settings(config).events
    list_files(events.path, "events.path", events.format)


def _counts(report: dict[str, Any]) -> Table:
    table = Table.grid(Column(), Column(justify="right"), padding=(0, 2))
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
    return table


def _rows(title: str, rows: list[dict[str, Any]]) -> Table:
    columns = (Column(printable(name), overflow="fold") for name in rows[0])
    table = Table(*columns, title=f"\n{title}", title_justify="left", title_style="bold", box=box.SIMPLE_HEAD)
    for row in rows:
        table.add_row(*("" if value is None else printable(value) for value in row.values()))
    return table
