"""The `dinflow` command. Commands import their heavy libraries when they run, so that --help is quick."""

import os
import sys

import typer

from dinflow.cli import data, drn, registry, removal, run, stack, use
from dinflow.cli.options import error_console
from dinflow.core.collector import collect_rarely
from dinflow.core.errors import DinflowError

app = typer.Typer(
    help="From a click log to a DIN or DIEN ranker that is retrained every day.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
export = typer.Typer(help="Write the lake's contents to a file.", no_args_is_help=True)
export.command("samples")(data.export_samples)
reinforcement = typer.Typer(help="Update DRN, or try it on simulated users.", no_args_is_help=True)
reinforcement.command()(drn.update)
reinforcement.command()(drn.simulate)

app.command(short_help="Run the daily DAG on a simulated log.")(stack.demo)
app.command()(data.check)
app.command()(run.run)
app.command(short_help="Run Airflow and MLflow on loopback.")(stack.up)
app.command()(registry.status)
app.command()(registry.promote)
app.command()(registry.rollback)
app.command()(registry.resume)
app.command(short_help="Write each active user's best items.")(use.recommend)
app.command(short_help="Serve the champion over HTTP, and log feedback.")(use.serve)
app.command(short_help="Remove users, for good.")(removal.forget)
app.command(short_help="Remove old days and versions.")(removal.retention)
app.add_typer(reinforcement, name="drn")
app.add_typer(export, name="export")


def main() -> None:
    """Run a command. A failure that is no fault of the code becomes one message and an exit status."""
    collect_rarely()
    os.environ.setdefault("MLFLOW_LOGGING_LEVEL", "WARNING")
    try:
        app(prog_name="dinflow")
    except Exception as error:
        from dinflow.core.tracking import redact

        if not _is_expected(error):
            raise
        error_console.print(f"Error: {redact(str(error))}", style="red")
        sys.exit(error.exit_status if isinstance(error, DinflowError) else 1)


def _is_expected(error: Exception) -> bool:
    """Our own errors, and those of the disk, the network and the MLflow store."""
    mlflow_errors = sys.modules.get("mlflow.exceptions")
    from_mlflow = mlflow_errors is not None and isinstance(error, mlflow_errors.MlflowException)
    return from_mlflow or isinstance(error, DinflowError | OSError)
