"""`dinflow up` and `dinflow demo`."""

import shlex
import shutil
import sys
import time
from pathlib import Path
from typing import Annotated, Literal

import typer

from dinflow.cli.options import DEFAULT_CONFIG, Config, console

DEMO_CONFIG = Path("demo/dinflow.yaml")

AirflowPort = Annotated[int, typer.Option(min=1, max=65535, metavar="PORT", help="Airflow's port on 127.0.0.1.")]
AirflowHost = Annotated[Literal["127.0.0.1", "0.0.0.0"], typer.Option(help="0.0.0.0 is for a container.")]
MlflowPort = Annotated[int, typer.Option(min=1, max=65535, metavar="PORT", help="MLflow's port on 127.0.0.1.")]


def up(
    config: Config = DEFAULT_CONFIG,
    airflow_port: AirflowPort = 8080,
    mlflow_port: MlflowPort = 5000,
    airflow_host: AirflowHost = "127.0.0.1",
) -> None:
    """Run Airflow and MLflow on loopback, with this project's DAGs, until Ctrl-C."""
    from dinflow.stack.airflow_home import USER, AirflowHome
    from dinflow.stack.servers import Addresses, serve

    home = AirflowHome(config)

    def announce(addresses: Addresses) -> None:
        _say(
            f"Airflow  {addresses.airflow}/dags/{home.dag_id}\n"
            f"         log in as {USER}, with the password in {home.password_file}\n"
            f"MLflow   {addresses.mlflow}\n"
            f"Logs     {home.settings.home / 'logs'}\n"
            f"{home.dag_id} runs after each midnight in {home.settings.timezone}. "
            "To run a day now, choose Trigger and fill in `day`.\n"
            "Ready. Ctrl-C stops everything."
        )

    _say("Starting Airflow and MLflow, which takes about a minute.")
    try:
        serve(home, airflow_host, airflow_port, mlflow_port, announce)
    except KeyboardInterrupt:
        _say("Stopped.")


def demo(config: Config = DEMO_CONFIG) -> None:
    """Write a simulated log and its settings, and run the daily DAG on it for three days and DRN's for one."""
    from dinflow.cli.registry import status
    from dinflow.core.java import java_environment
    from dinflow.simulator.demo_project import DEMO_DAYS, write_demo_project
    from dinflow.stack.airflow_home import AirflowHome
    from dinflow.stack.run_dag_once import TaskResult, run_dags_once

    started = time.monotonic()

    def show(outcome: TaskResult) -> None:
        minutes, seconds = divmod(round(time.monotonic() - started), 60)
        _say(f"  {minutes}:{seconds:02}  {outcome.day}  {outcome.task} done")

    java_environment()
    write_demo_project(config)
    home = AirflowHome(config)
    _say(
        f"{config.parent}/ holds a simulated log, of users with several interests that drift, and its settings.\n"
        f"Running the Airflow DAG {home.dag_id} for {DEMO_DAYS[0]} to {DEMO_DAYS[-1]}, and then DRN's major update. "
        "That takes a few minutes."
    )
    run_dags_once(home, {"daily": DEMO_DAYS, "drn": DEMO_DAYS[-1:]}, show)
    status(config, False)
    # `make demo` activates no environment, so the bare command may not be on PATH.
    program = ["dinflow"] if shutil.which("dinflow") else [str(Path(sys.executable).with_name("dinflow"))]
    _say(
        "\nThese AUCs come from simulated data. To see the runs in Airflow and the models in MLflow:\n"
        f"  {shlex.join([*program, 'up', '--config', str(config)])}"
    )


def _say(text: str) -> None:
    # Unwrapped, so that addresses and commands can be copied.
    console.print(text, soft_wrap=True)
