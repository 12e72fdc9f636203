"""A project's status, for the terminal."""

import math
from zoneinfo import ZoneInfo

from rich import box
from rich.table import Column, Table

from dinflow.cli.options import console
from dinflow.core.promotions import PAUSE_NOTICE
from dinflow.pipeline.status import Status

NEWEST_VERSIONS = 12
NEWEST_RECORDS = 6


def show_status(status: Status, timezone: str) -> None:
    show_champion(status)
    days = status.days
    lake = f"{days[0]} to {days[-1]}, days with events: {len(days):,}" if days else "empty"
    partial = f", still partial: {len(status.partial_days):,}" if status.partial_days else ""
    console.print(f"Lake: {lake}{partial}\nMLflow: {status.store}", soft_wrap=True)
    if status.versions:
        console.print(_versions(status))
    if status.promotions:
        console.print(_promotions(status, ZoneInfo(timezone)))


def show_champion(status: Status) -> None:
    if status.champion:
        console.print(f"Champion: {status.champion}, AUC {_score(status.champion.auc)}", style="bold green")
        console.print(f"Load it as models:/{status.name}-ranker@champion", soft_wrap=True)
    else:
        mend = "`dinflow promote VERSION` sets one by hand." if status.versions else "`dinflow run` trains one."
        console.print(f"No champion yet. {mend}", style="bold", soft_wrap=True)
    if status.paused:
        console.print(PAUSE_NOTICE, style="bold yellow")
    if status.promotion == "manual":
        console.print("Promotion is manual: the gate sets only @challenger.")


def _versions(status: Status) -> Table:
    aliases = {"@champion": status.champion, "@challenger": status.challenger}
    numbers = {alias: version.version for alias, version in aliases.items() if version}
    newest = {version.version for version in status.versions[-NEWEST_VERSIONS:]}
    shown = [version for version in status.versions if version.version in newest | set(numbers.values())]
    table = _table("Versions", len(shown), len(status.versions))
    for heading in ("version", "model", "day", "validation AUC", "AUC", "aliases"):
        table.add_column(heading, justify="right" if heading == "version" or "AUC" in heading else "left")
    for version in shown:
        held = " ".join(alias for alias, number in numbers.items() if number == version.version)
        scores = _score(version.validation_auc), _score(version.auc)
        style = "bold" if "@champion" in held else None
        table.add_row(str(version.version), version.model, str(version.day), *scores, held, style=style)
    return table


def _promotions(status: Status, zone: ZoneInfo) -> Table:
    shown = status.promotions[-NEWEST_RECORDS:]
    columns = Column("time", no_wrap=True), Column("by"), Column("what and why", overflow="fold")
    table = _table("Promotions", len(shown), len(status.promotions), *columns)
    for record in shown:
        table.add_row(f"{record.time.astimezone(zone):%Y-%m-%d %H:%M}", record.by, record.reason)
    return table


def _table(title: str, shown: int, total: int, *columns: Column) -> Table:
    part = f" ({shown} of {total:,}; --json lists all)" if shown < total else ""
    return Table(*columns, title=f"\n{title}{part}", title_justify="left", title_style="bold", box=box.SIMPLE_HEAD)


def _score(auc: float) -> str:
    return "unknown" if math.isnan(auc) else f"{auc:.4f}"
