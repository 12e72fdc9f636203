"""What the project's DAGs share."""

from datetime import timedelta
from pathlib import Path
from typing import Any

from airflow.providers.standard.sensors.python import PythonSensor

from dinflow.core.settings import Settings
from dinflow.dags.tasks import data_has_arrived


def dag_options(settings: Settings) -> dict[str, Any]:
    task_options = {
        "owner": "dinflow",
        "retries": settings.schedule.retries,
        "retry_delay": timedelta(minutes=2),
        "execution_timeout": timedelta(hours=settings.schedule.timeout_hours),
    }
    # Two, or a scheduled run that waits for its data would hold up a manual one for hours.
    return {"catchup": False, "max_active_runs": 2, "tags": {"dinflow"}, "default_args": task_options}


def wait_for_data(config: Path, settings: Settings) -> PythonSensor:
    return PythonSensor(
        task_id="wait_for_data",
        python_callable=data_has_arrived,
        op_args=[config],
        mode="reschedule",
        poke_interval=timedelta(minutes=1),
        # A backfill may start a day before that day is over.
        timeout=timedelta(days=2, hours=settings.schedule.lateness_hours),
    )
