"""The DAG of DRN's major update: build transitions, replay them, gate."""

from pathlib import Path

from airflow.providers.standard.operators.python import PythonOperator
from airflow.sdk import DAG, Param

from dinflow.core.settings import load_settings
from dinflow.dags.common import dag_options, wait_for_data
from dinflow.dags.drn_tasks import TransitionsJob, gate_drn, update_drn
from dinflow.dags.run_day import daily_timetable, hourly_timetable

MANUAL = """\
Updates **{name}-drn** every {hours} hours, from midnight in {zone}.

1. **transitions** is one Spark job that links each recent request to the same user's next one.
2. **major_update** replays them, starting from the last champion, and registers a version in MLflow.
3. **gate** makes that version `@champion` if that is safe. A refusal is not a failure.

A daily run first waits for its day's data. One within the day uses the events that have arrived by then.
To run once, choose *Trigger* and fill in `day` or `until`; for a range, choose *Trigger*, then *Backfill*.
"""


def drn_dag(config: Path) -> DAG:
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
        **dag_options(settings),
    ) as dag:
        transitions = TransitionsJob(task_id="transitions", name=f"{settings.name}-transitions", config=config)
        update = PythonOperator(task_id="major_update", python_callable=update_drn, op_args=[config])
        gate = PythonOperator(task_id="gate", python_callable=gate_drn, op_args=[config])
        transitions >> update >> gate
        if hours == 24:
            wait_for_data(config, settings) >> transitions
    return dag
