"""The daily DAG: wait for the day's data, build samples, train each model, gate."""

from pathlib import Path

from airflow.providers.standard.operators.python import PythonOperator
from airflow.sdk import DAG, Param

from dinflow.core.settings import load_settings
from dinflow.dags.common import dag_options, wait_for_data
from dinflow.dags.run_day import daily_timetable
from dinflow.dags.tasks import SparkJob, gate_models, train_model

MANUAL = """\
Retrains **{name}-ranker** after each midnight in {zone}, on the day that has just ended.

1. **wait_for_data** holds the run until the day's marker exists or the lateness has passed.
2. **build** is one Spark job that turns raw events into histories and samples in the lake.
3. **train_…** trains one model and registers a version of it in MLflow.
4. **gate** picks the day's best version and makes it `@champion` if that is safe. A refusal is not a failure.
5. **recommend**, with `recommend.daily` set, writes each active user's best items by the champion.

To run one day, choose *Trigger* and fill in `day`; for a range, choose *Trigger*, then *Backfill*.
Finished work is skipped, so any task may be cleared. Bad input fails at once, without retries.
"""


def daily_dag(config: Path) -> DAG:
    """`NAME_daily` for the project that the settings file describes."""
    config = config.resolve()
    settings = load_settings(config)
    with DAG(
        f"{settings.name}_daily",
        description=f"Retrain {settings.name}-ranker on a day's events, and promote it when that is safe",
        doc_md=MANUAL.format(name=settings.name, zone=settings.timezone),
        schedule=daily_timetable(settings.timezone),
        params={
            "day": Param(None, type=["null", "string"], format="date", description="The local day to run."),
            "cold": Param(False, type="boolean", description="Train from nothing, not from an earlier day's version."),
        },
        **dag_options(settings),
    ) as dag:
        wait = wait_for_data(config, settings)
        build = SparkJob(task_id="build", name=f"{settings.name}-build", config=config)
        trainings = [
            PythonOperator(task_id=f"train_{model}", python_callable=train_model, op_args=[config, model])
            for model in settings.models
        ]
        gate = PythonOperator(task_id="gate", python_callable=gate_models, op_args=[config])
        wait >> build >> trainings >> gate
        if settings.recommend.daily:
            gate >> SparkJob(task_id="recommend", name=f"{settings.name}-recommend", config=config)
    return dag
