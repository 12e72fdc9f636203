"""The daily DAG: wait for the day's data, build samples, train each model, gate."""

from functools import partial
from pathlib import Path
from typing import Any

from airflow.sdk import DAG, Context, Param

from dinflow.dags.common import dag_options, day_option, wait_for_data
from dinflow.dags.operators import SparkJob, Step
from dinflow.dags.run_day import run_day
from dinflow.dags.timetable import daily_timetable
from dinflow.pipeline import steps
from dinflow.settings import load_settings

MANUAL = """\
Retrains **{name}-ranker** after each midnight in {zone}, on the day that has just ended.

1. **wait_for_data** holds the run until the day's marker exists or the lateness has passed.
2. **build** is one Spark job that turns raw events into histories and samples in the lake.
3. **train_…** trains one model and registers a version of it in MLflow. A bad day stops here, with its figures.
4. **gate** picks the day's best version and makes it `@champion` if that is safe. A refusal is not a failure.
5. **recommend**, with `recommend.daily` set, writes each active user's best items by the champion.

To run one day, choose *Trigger* and fill in `day`; for a range, choose *Trigger*, then *Backfill*.
Finished work is skipped, so any task may be cleared. Bad input fails at once, without retries.
"""


def daily_dag(config: Path, **default_args: Any) -> DAG:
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
        **dag_options(settings, default_args),
    ) as dag:
        spark = partial(SparkJob, config=config, settings=settings, options=day_option)
        step = partial(Step, config=config, pool=settings.schedule.training_pool)
        trainings = [
            step(task_id=f"train_{model}", step=steps.train, arguments=partial(_arguments, model=model))
            for model in settings.models
        ]
        gate = step(task_id="gate", step=steps.gate, arguments=_arguments)
        wait_for_data(config, settings) >> spark(task_id="build", command="build") >> trainings >> gate
        if settings.recommend.daily:
            gate >> spark(task_id="recommend", command="recommend")
    return dag


def _arguments(context: Context, **more: str) -> dict[str, Any]:
    return {"when": str(run_day(context["dag_run"])), "cold": context["params"]["cold"], **more}
