"""`dinflow run`."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, redirect_stdout
from typing import Annotated

import typer

from dinflow.cli.options import DEFAULT_CONFIG, AsJson, Config, Day, FromDay, console, emit_json

Cold = Annotated[bool, typer.Option("--cold", help="Train the first day from nothing, not from an earlier version.")]


def run(
    config: Config = DEFAULT_CONFIG, day: Day = None, first: FromDay = None, cold: Cold = False, as_json: AsJson = False
) -> None:
    """Build samples, train each model and gate, without a scheduler.

    With no --day, it takes the log's last complete day. A day that is named counts as complete.
    """
    from dinflow.cli.status_view import show_champion
    from dinflow.core.settings import load_settings
    from dinflow.pipeline.run import run as run_days
    from dinflow.pipeline.status import project_status

    with stdout_to_stderr() if as_json else nullcontext():
        results = run_days(config, first, day, cold, lambda line: console.print(line, soft_wrap=True))
        status = project_status(load_settings(config))
    if as_json:
        emit_json({"days": results, "champion": status.champion, "paused": status.paused})
    else:
        show_champion(status)


@contextmanager
def stdout_to_stderr() -> Iterator[None]:
    """Divert the descriptor too, because Spark and TensorFlow write to it past Python."""
    sys.stdout.flush()
    original = os.dup(1)
    os.dup2(2, 1)
    try:
        with redirect_stdout(sys.stderr):
            yield
    finally:
        sys.stdout.flush()
        os.dup2(original, 1)
        os.close(original)
