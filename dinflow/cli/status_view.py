"""A project's status, for the terminal."""

import math
from datetime import datetime
from zoneinfo import ZoneInfo

from rich import box
from rich.filesize import decimal
from rich.table import Column, Table

from dinflow.cli.options import console
from dinflow.pipeline.maintenance.status import ModelStatus, Status
from dinflow.registry.promotions import pause_notice
from dinflow.registry.versions import Policy, command

NEWEST_VERSIONS = 12
NEWEST_RECORDS = 6
LARGEST_PARTS = 4


def show_status(status: Status, timezone: str) -> None:
    show_champion(status)
    days = status.days
    lake = f"{days[0]} to {days[-1]}, days with events: {len(days):,}" if days else "empty"
    partial = f", still partial: {len(status.partial_days):,}" if status.partial_days else ""
    console.print(f"Lake: {lake}{partial}\nMLflow: {status.store}", soft_wrap=True)
    console.print(_space(status.space), soft_wrap=True)
    _show_tables(status, ZoneInfo(timezone))
    if status.drn.versions:
        show_champion(status, "drn")
        _show_tables(status.drn, ZoneInfo(timezone))


def show_champion(status: Status, policy: Policy = "ranker") -> None:
    model, title = (status.drn, "DRN champion") if policy == "drn" else (status, "champion")
    if champion := model.champion:
        figures = f"AUC {_score(champion.auc)}, age {model.age_days:.1f} days"
        console.print(f"{title[0].upper()}{title[1:]}: {champion}, {figures}", style="bold green", soft_wrap=True)
        console.print(f"Load it as models:/{status.name}-{policy}@champion", soft_wrap=True)
    else:
        by_hand = f"`{command('promote VERSION', policy)}` sets one by hand."
        console.print(
            f"No {title} yet. {by_hand if model.versions else '`dinflow run` trains one.'}",
            style="bold",
            soft_wrap=True,
        )
    for problem in model.problems:
        console.print(problem, style="bold red", soft_wrap=True)
    if model.paused:
        console.print(pause_notice(policy), style="bold yellow")
    if status.promotion == "manual":
        console.print("Promotion is manual: the gate sets only @challenger.")


def _space(parts: dict[str, int]) -> str:
    largest = sorted(filter(parts.get, parts), key=lambda name: -parts[name])[:LARGEST_PARTS]
    named = ", ".join(f"{name.replace('_', ' ')} {decimal(parts[name])}" for name in largest)
    advice = "Old days and versions go only as `retention` in the settings says."
    return f"Space: {decimal(sum(parts.values()))}{f' ({named})' if named else ''}. {advice}"


def _show_tables(model: ModelStatus, zone: ZoneInfo) -> None:
    if model.versions:
        console.print(_versions(model, zone))
    if model.promotions:
        console.print(_promotions(model, zone))


def _versions(status: ModelStatus, zone: ZoneInfo) -> Table:
    aliases = {"@champion": status.champion, "@challenger": status.challenger}
    numbers = {alias: version.version for alias, version in aliases.items() if version}
    newest = {version.version for version in status.versions[-NEWEST_VERSIONS:]}
    shown = [version for version in status.versions if version.version in newest | set(numbers.values())]
    table = _table("Versions", len(shown), len(status.versions))
    middle = "events until" if shown[-1].until else "validation AUC"
    for heading in ("version", "model", "day", middle, "AUC", "aliases"):
        table.add_column(heading, justify="right" if heading == "version" or "AUC" in heading else "left")
    for version in shown:
        held = " ".join(alias for alias, number in numbers.items() if number == version.version)
        until = f"{datetime.fromtimestamp(version.until / 1000, zone):%Y-%m-%d %H:%M}"
        scores = until if version.until else _score(version.validation_auc), _score(version.auc)
        style = "bold" if "@champion" in held else None
        table.add_row(str(version.version), version.model, str(version.day), *scores, held, style=style)
    return table


def _promotions(status: ModelStatus, zone: ZoneInfo) -> Table:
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
