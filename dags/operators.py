"""The two kinds of task: a Spark job, and a step that works in MLflow."""

import json
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

from airflow.providers.apache.spark.operators.spark_submit import SparkSubmitOperator
from airflow.sdk import BaseOperator, BaseOperatorLink, Connection, Context
from airflow.sdk.exceptions import AirflowException, AirflowFailException

from dinflow.core.errors import InputError
from dinflow.dags.perform import perform
from dinflow.pipeline import steps
from dinflow.settings import Settings

OWN_CONNECTION = "dinflow_spark_master"

Arguments = Callable[[Context], dict[str, Any]]


class SparkJob(SparkSubmitOperator):
    """Submits a command of dinflow's Spark application, through `spark.connection` or else to `spark.master`."""

    def __init__(self, *, config: Path, settings: Settings, command: str, options: Arguments, **more: Any) -> None:
        super().__init__(
            conn_id=settings.spark.connection or OWN_CONNECTION,
            name=f"{settings.name}-{command}",
            # The driver takes the lake's lock and reads the settings file, so it runs where the task does.
            deploy_mode="client",
            pool=settings.schedule.spark_pool,
            **more,
        )
        self.config, self.command, self._options, self._named = config, command, options, settings.spark.connection

    def execute(self, context: Context) -> None:
        # The hook silently uses YARN when its connection is missing; this raises.
        master = Connection.get(self._named).host if self._named else None
        # Settled here and not at parsing, because Java and Python are the worker's.
        job = perform(
            steps.spark_job,
            self.config,
            lambda: {"command": self.command, "options": self._options(context), "master": master},
        )
        if job is None:
            self.log.info("The lake is up to date, so Spark is not started.")
            return
        connection = {"conn_type": "spark", "host": job["conf"].pop("spark.master")}
        os.environ[f"AIRFLOW_CONN_{OWN_CONNECTION.upper()}"] = json.dumps(connection)
        self.application, self.application_args = job["application"], job["arguments"]
        self.conf = {"spark.driver.memory": job["memory"]} | job["conf"]
        # The hook looks for spark-submit on PATH, where a worker may have none, or another version's.
        os.environ["PATH"] = os.pathsep.join([f"{job['environment']['SPARK_HOME']}/bin", *os.get_exec_path()])
        self.env_vars = job["environment"]
        try:
            super().execute(context)
        except AirflowException as error:
            _, bad_input, output = str(error).partition(f"Error code is: {InputError.exit_status}.")
            if bad_input:
                raise AirflowFailException(f"{self.command} refused its input.{output}") from None
            raise


class MlflowLink(BaseOperatorLink):
    name = "MLflow run"

    def get_link(self, operator: BaseOperator, *, ti_key: Any) -> str:
        return getattr(operator, "page", None) or ""


class Step(BaseOperator):
    """Runs a pipeline step. Its result is one line, and its button leads to its run in MLflow."""

    operator_extra_links = (MlflowLink(),)

    def __init__(
        self, *, config: Path, step: Callable[..., steps.StepResult], arguments: Arguments, **more: Any
    ) -> None:
        super().__init__(**more)
        self.config, self._step, self._arguments = config, step, arguments
        self.page: str | None = None

    def execute(self, context: Context) -> str:
        done = perform(self._step, self.config, lambda: self._arguments(context))
        self.page = done["page"]
        self.log.info("%s", done["summary"])
        return done["summary"]
