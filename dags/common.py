"""What the project's DAGs share."""

from datetime import timedelta
from pathlib import Path
from typing import Any

from airflow.providers.smtp.notifications.smtp import SmtpNotifier
from airflow.providers.standard.sensors.python import PythonSensor
from airflow.sdk import Context, get_current_context

from dinflow.dags.perform import perform
from dinflow.dags.run_day import run_day
from dinflow.pipeline import steps
from dinflow.settings import Settings

FAILURE = '<pre>{{ exception | string | e }}</pre><a href="{{ ti.log_url | e }}">The log of {{ ti.task_id }}</a>'


def dag_options(settings: Settings, default_args: dict[str, Any]) -> dict[str, Any]:
    schedule = settings.schedule
    task_options = {
        "owner": "dinflow",
        "retries": schedule.retries,
        "retry_delay": timedelta(minutes=2),
        "execution_timeout": timedelta(hours=schedule.timeout_hours),
        # A day that has begun is finished before the next of a backfill begins.
        "weight_rule": "upstream",
    } | default_args
    if schedule.email:
        own = default_args.get("on_failure_callback") or []
        mail = SmtpNotifier(schedule.email, html_content=FAILURE)
        task_options["on_failure_callback"] = [*(own if isinstance(own, list) else [own]), mail]
    # Two, or a scheduled run that waits for its data would hold up a manual one for hours.
    return {"catchup": False, "max_active_runs": 2, "tags": {"dinflow"}, "default_args": task_options}


def day_option(context: Context) -> dict[str, Any]:
    return {"--day": str(run_day(context["dag_run"]))}


def wait_for_data(config: Path, settings: Settings) -> PythonSensor:
    return PythonSensor(
        task_id="wait_for_data",
        python_callable=_has_arrived,
        op_args=[config],
        mode="reschedule",
        poke_interval=timedelta(minutes=1),
        # A backfill may start a day before that day is over.
        timeout=timedelta(days=2, hours=settings.schedule.lateness_hours),
    )


def _has_arrived(config: Path) -> bool:
    run = get_current_context()["dag_run"]
    # Whoever triggers a day by hand says that it is complete, as with `dinflow run --day`.
    return run.run_type == "manual" or perform(steps.arrived, config, lambda: {"day": str(run_day(run))})
