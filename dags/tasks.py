"""The pipeline's steps as Airflow tasks. Each imports its step only when it runs, to keep parsing light."""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from airflow.providers.apache.spark.operators.spark_submit import SparkSubmitOperator
from airflow.sdk import Context, get_current_context
from airflow.sdk.exceptions import AirflowException, AirflowFailException
from airflow.sdk.types import DagRunProtocol

from dinflow.core.errors import InputError
from dinflow.core.settings import load_settings
from dinflow.core.settings.learning import ModelName
from dinflow.dags.run_day import run_day
from dinflow.pipeline.arrival import has_arrived

SPARK_CONNECTION = "dinflow_spark"


@contextmanager
def no_retry_on_bad_input() -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise AirflowFailException(str(error)) from None


@no_retry_on_bad_input()
def data_has_arrived(config: Path) -> bool:
    run = get_current_context()["dag_run"]
    # Whoever triggers a day by hand says that it is complete, as with `dinflow run --day`.
    return run.run_type == "manual" or has_arrived(load_settings(config), run_day(run), datetime.now(UTC))


class SparkJob(SparkSubmitOperator):
    """Submits a command of dinflow's Spark application, for the run's day, to the master that the settings name."""

    def __init__(self, *, config: Path, task_id: str, **arguments: Any) -> None:
        super().__init__(conn_id=SPARK_CONNECTION, task_id=task_id, **arguments)
        self.config, self.command = config, task_id

    def options(self, run: DagRunProtocol) -> dict[str, object]:
        return {"--day": run_day(run)}

    @no_retry_on_bad_input()
    def execute(self, context: Context) -> None:
        from dinflow.pipeline.spark import submission

        # Settled here and not at parsing, because Java and Python are the worker's.
        job = submission(self.config, self.command, self.options(context["dag_run"]))
        self.application, self.application_args = job.application, job.arguments
        self.conf = {"spark.driver.memory": job.memory} | job.conf
        # The hook looks for spark-submit on PATH, where a worker may have none, or another version's.
        path = os.pathsep.join([f"{job.environment['SPARK_HOME']}/bin", *os.get_exec_path()])
        self.env_vars = job.environment | {"PATH": path}
        # The hook takes its master from a connection alone, and silently uses YARN when there is none.
        connection = {"conn_type": "spark", "host": job.conf["spark.master"]}
        os.environ[f"AIRFLOW_CONN_{SPARK_CONNECTION.upper()}"] = json.dumps(connection)
        try:
            super().execute(context)
        except AirflowException as error:
            _, bad_input, output = str(error).partition(f"Error code is: {InputError.exit_status}.")
            if bad_input:
                raise InputError(f"{self.command} refused its input.{output}") from None
            raise


@no_retry_on_bad_input()
def train_model(config: Path, model: ModelName) -> str:
    from dinflow.pipeline.train import train

    context = get_current_context()
    day = run_day(context["dag_run"])
    version = train(load_settings(config), day, model, day if context["params"]["cold"] else None)
    return f"{version}, AUC {version.auc:.4f}"


@no_retry_on_bad_input()
def gate_models(config: Path) -> str:
    from dinflow.pipeline.gate import gate, report_of

    settings = load_settings(config)
    # Nothing to do, unless another run has brought in late events since this one trained.
    for model in settings.models:
        train_model(config, model)
    decision = gate(settings, run_day(get_current_context()["dag_run"]))
    if report := report_of(settings, decision):
        print(f"The gate's report: {report}")
    return decision.reason
