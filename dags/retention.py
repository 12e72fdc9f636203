"""The DAG that removes old days and versions."""

from pathlib import Path
from typing import Any

from airflow.sdk import DAG, CronTriggerTimetable

from dinflow.dags.common import dag_options
from dinflow.dags.operators import SparkJob, Step
from dinflow.pipeline import steps
from dinflow.settings import load_settings

MANUAL = """\
Each noon, removes what `retention` in the settings lets go. `dinflow retention --dry-run` shows what that is.

1. **old_days**, with `retention.days` set, is one Spark job that removes the lake's old days.
2. **old_versions** removes old versions, and the feedback and recommendations of the removed days.
"""


def retention_dag(config: Path, **default_args: Any) -> DAG:
    """`NAME_retention` for the project that the settings file describes."""
    config = config.resolve()
    settings = load_settings(config)
    with DAG(
        f"{settings.name}_retention",
        description=f"Remove the old days and versions of {settings.name}",
        doc_md=MANUAL,
        schedule=CronTriggerTimetable("0 12 * * *", timezone=settings.timezone),
        **dag_options(settings, default_args),
    ) as dag:
        versions = Step(task_id="old_versions", config=config, step=steps.remove_old, arguments=lambda _: {})
        if settings.retention.days:
            days = SparkJob(
                task_id="old_days", config=config, settings=settings, command="retention", options=lambda _: {}
            )
            days >> versions
    return dag
