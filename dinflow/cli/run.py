"""`dinflow run`."""

from typing import Annotated

import typer

from dinflow.cli.options import DEFAULT_CONFIG, AsJson, Config, Day, FromDay, console, emit_json
from dinflow.cli.quiet import quiet
from dinflow.core.errors import InputError

Cold = Annotated[bool, typer.Option("--cold", help="Train the first day from nothing, not from an earlier version.")]


def run(
    config: Config = DEFAULT_CONFIG, day: Day = None, first: FromDay = None, cold: Cold = False, as_json: AsJson = False
) -> None:
    """Build samples, train each model and gate, without a scheduler.

    With no --day, it takes the log's last complete day. A day that is named counts as complete.
    """
    from dinflow.cli.status_view import show_champion
    from dinflow.pipeline.maintenance.status import project_status
    from dinflow.pipeline.run import run as run_days
    from dinflow.settings import load_settings

    if first and day and first > day:
        raise InputError(f"--from {first} is after --day {day}. Swap them.")
    settings = load_settings(config)
    with quiet(settings.home, "run", as_json):
        results = run_days(config, first, day, cold, lambda line: console.print(line, soft_wrap=True))
        status = project_status(settings)
    if as_json:
        emit_json({"days": results, "champion": status.champion, "paused": status.paused})
    else:
        show_champion(status)
