"""The `dinflow` command. Commands import their heavy libraries when they run, so that --help is quick."""

import io
import os
import sys
from collections.abc import Callable

import typer

from dinflow.cli import data, drn, export, lake, registry, removal, run, stack, use
from dinflow.core.errors import DinflowError
from dinflow.core.garbage_collection import collect_rarely
from dinflow.core.progress import printable, progress_console

# Each command's function, its line in the list of commands, and an example of its arguments.
COMMANDS: dict[str, tuple[Callable[..., None], str, str]] = {
    "demo": (stack.demo, "Run the daily DAG on a simulated log.", "--config /tmp/demo/dinflow.yaml"),
    "init": (data.init, "Propose settings for a log.", "'logs/*.csv.gz'"),
    "check": (data.check, "Show the input as dinflow reads it.", "--config shop.yaml --json"),
    "build": (lake.build, "Bring the lake up to date, and train nothing.", "--day 2025-03-07"),
    "run": (run.run, "Build, train and gate, without a scheduler.", "--from 2025-03-01 --day 2025-03-07"),
    "up": (stack.up, "Run Airflow and MLflow on loopback.", "--airflow-port 8081 --mlflow-port 5001"),
    "status": (registry.status, "Show the champion, versions, lake and promotions.", "--json"),
    "promote": (registry.promote, "Make a version the champion.", "12 --reason 'won the A/B test'"),
    "rollback": (registry.rollback, "Bring back the previous champion.", "--reason 'clicks were logged twice'"),
    "resume": (registry.resume, "Turn automatic promotion back on.", "--policy drn"),
    "recommend": (use.recommend, "Write each active user's best items.", "--top 20 --out lists.parquet"),
    "serve": (use.serve, "Serve the champion over HTTP, and log feedback.", "--port 8001"),
    "retract": (lake.retract, "Drop the rows that a file no longer holds.", "logs/wrong.csv"),
    "forget": (removal.forget, "Remove users, for good.", "--users erase.txt"),
    "retention": (removal.retention, "Remove old days and versions.", "--dry-run"),
    "drn update": (drn.update, "Run DRN's major update.", "--until 2025-03-08T14:00"),
    "drn simulate": (drn.simulate, "Compare policies on simulated users.", "--seed 3"),
    "export samples": (export.samples, "Write samples to one Parquet file.", "--day 2025-03-08 --out samples.parquet"),
}
GROUPS = {"drn": "Update DRN, or try it on simulated users.", "export": "Write the lake's contents to a file."}


def _example(*commands: str) -> str:
    # A paragraph that starts with \b is not wrapped.
    return "\b\nExample:" + "".join(f"\n  dinflow {command}" for command in commands)


def _application() -> typer.Typer:
    app = typer.Typer(
        help="From a click log to a DIN or DIEN ranker that is retrained every day.",
        epilog=_example("init clicks.csv", "check", "run"),
        no_args_is_help=True,
        add_completion=False,
        rich_markup_mode=None,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    )
    groups = {"": app}
    for words, (function, summary, arguments) in COMMANDS.items():
        group, _, name = words.rpartition(" ")
        example = _example(f"{words} {arguments}")
        if group not in groups:
            groups[group] = typer.Typer(help=GROUPS[group], epilog=example, no_args_is_help=True)
            app.add_typer(groups[group], name=group)
        groups[group].command(name, short_help=summary, epilog=example)(function)
    return app


app = _application()


def main() -> None:
    """Run a command. A failure that is no fault of the code becomes one message and an exit status."""
    collect_rarely()
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    os.environ.setdefault("MLFLOW_LOGGING_LEVEL", "WARNING")
    try:
        app(prog_name="dinflow")
    except Exception as error:
        from dinflow.settings.mlflow_address import redact

        if not _is_expected(error):
            raise
        progress_console.print(f"Error: {printable(redact(str(error)))}", style="red")
        sys.exit(error.exit_status if isinstance(error, DinflowError) else 1)


def _is_expected(error: Exception) -> bool:
    """Whether the error is our own, or one of the disk, the network or the MLflow store."""
    mlflow_errors = sys.modules.get("mlflow.exceptions")
    from_mlflow = mlflow_errors is not None and isinstance(error, mlflow_errors.MlflowException)
    return from_mlflow or isinstance(error, DinflowError | OSError)
