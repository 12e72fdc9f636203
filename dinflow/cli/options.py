"""The options and the output that all commands share."""

import json
from datetime import date
from pathlib import Path
from typing import Annotated, Literal

import typer
from pydantic_core import to_jsonable_python
from rich.console import Console

DEFAULT_CONFIG = Path("dinflow.yaml")

# Paths, column names and reasons are the user's text, in which [brackets] and :colons: mean nothing.
console = Console(markup=False, emoji=False, highlight=False)


def _parse_day(text: str) -> date:
    try:
        day = date.fromisoformat(text)
    except ValueError:
        raise typer.BadParameter(f"{text!r} is not a day; write YYYY-MM-DD.") from None
    # The day before and the day after must exist too, in every time zone.
    if not date.min.year < day.year < date.max.year:
        raise typer.BadParameter(f"{text!r} is out of range; check the year.")
    return day


Config = Annotated[Path, typer.Option("--config", metavar="FILE", help="The settings file.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print one JSON document and nothing else.")]
Day = Annotated[
    date | None,
    typer.Option("--day", parser=_parse_day, metavar="YYYY-MM-DD", help="The day, in the project's time zone."),
]
PolicyName = Annotated[Literal["ranker", "drn"], typer.Option("--policy", help="Which registered model.")]
FromDay = Annotated[
    date | None,
    typer.Option("--from", parser=_parse_day, metavar="YYYY-MM-DD", help="The first day of a range ending at --day."),
]


def emit_json(document: object) -> None:
    """Print dictionaries, dataclasses, models and dates as strict JSON, in which NaN is null."""
    print(json.dumps(to_jsonable_python(document, inf_nan_mode="null"), indent=2), flush=True)
