"""The DAG of DRN's major update: build transitions, replay them, gate."""

from functools import partial
from pathlib import Path
from typing import Any

from airflow.sdk import DAG, Context, Param

from dinflow.core.days import day_end
from dinflow.dags.common import dag_options, day_option, wait_for_data
from dinflow.dags.operators import SparkJob, Step
from dinflow.dags.run_day import run_day, run_until
from dinflow.dags.timetable import daily_timetable, hourly_timetable
from dinflow.pipeline import steps
from dinflow.settings import load_settings

MANUAL = """\
Updates **{name}-drn** every {hours} hours, from midnight in {zone}.

1. **transitions** is one Spark job that links each recent request to the same user's next one.
2. **major_update** replays them, starting from the last champion, and registers a version in MLflow.
3. **gate** makes that version `@champion` if that is safe. A refusal is not a failure.

A daily run first waits for its day's data. One within the day uses the events that have arrived by then.
To run once, choose *Trigger* and fill in `day` or `until`; for a range, choose *Trigger*, then *Backfill*.
"""


def drn_dag(config: Path, **default_args: Any) -> DAG:
    """`NAME_drn_major_update` for the project that the settings file describes."""
    config = config.resolve()
    settings = load_settings(config)
    hours, zone = settings.drn.every_hours, settings.timezone
    with DAG(
        f"{settings.name}_drn_major_update",
        description=f"Update {settings.name}-drn by experience replay, and promote it when that is safe",
        doc_md=MANUAL.format(name=settings.name, hours=hours, zone=zone),
        schedule=daily_timetable(zone) if hours == 24 else hourly_timetable(hours, zone),
        params={
            "day": Param(None, type=["null", "string"], format="date", description="Learn up to this local day's end."),
            "until": Param(None, type=["null", "string"], description="Or up to this time, as 2025-03-08T14:00."),
        },
        **dag_options(settings, default_args),
    ) as dag:
        options = partial(_options, zone)
        transitions = SparkJob(
            task_id="transitions", config=config, settings=settings, command="transitions", options=options
        )
        step = partial(Step, config=config, pool=settings.schedule.training_pool)
        update = step(task_id="major_update", step=steps.train, arguments=partial(_arguments, zone, model="drn"))
        transitions >> update >> step(task_id="gate", step=steps.gate, arguments=partial(_arguments, zone))
        if hours == 24:
            wait_for_data(config, settings) >> transitions
    return dag


def _options(zone: str, context: Context) -> dict[str, Any]:
    until = run_until(context["dag_run"], zone)
    return {"--until": until} if until else day_option(context)


def _arguments(zone: str, context: Context, **more: str) -> dict[str, Any]:
    run = context["dag_run"]
    return {"when": run_until(run, zone) or day_end(run_day(run), zone), **more}
