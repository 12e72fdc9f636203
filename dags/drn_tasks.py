"""The major update's steps as Airflow tasks."""

from pathlib import Path

from airflow.sdk import get_current_context
from airflow.sdk.types import DagRunProtocol

from dinflow.core.days import day_end
from dinflow.core.settings import Settings, load_settings
from dinflow.dags.run_day import run_day, run_until
from dinflow.dags.tasks import SparkJob, no_retry_on_bad_input


class TransitionsJob(SparkJob):
    def options(self, run: DagRunProtocol) -> dict[str, object]:
        until = run_until(run, load_settings(self.config).timezone)
        return {"--until": until} if until else super().options(run)


@no_retry_on_bad_input()
def update_drn(config: Path) -> str:
    from dinflow.pipeline.drn import major_update

    settings = load_settings(config)
    version = major_update(settings, _cutoff(settings))
    return f"{version}, AUC {version.auc:.4f}"


@no_retry_on_bad_input()
def gate_drn(config: Path) -> str:
    from dinflow.pipeline.drn import gate

    settings = load_settings(config)
    # Nothing to do, unless another run has brought in a new catalogue since this one trained.
    update_drn(config)
    return gate(settings, _cutoff(settings)).reason


def _cutoff(settings: Settings) -> int:
    run = get_current_context()["dag_run"]
    return run_until(run, settings.timezone) or day_end(run_day(run), settings.timezone)
