"""What the DAGs' tasks do. Arguments and results are JSON, so that a step can run in another Python than Airflow's.

`python -m dinflow.pipeline.steps NAME ARGUMENTS FILE` runs one, and writes its result or its error into the file.
Each imports its libraries only when it runs, so that Airflow's own Python needs none of them.
"""

import json
import sys
from dataclasses import asdict
from datetime import UTC, date, datetime
from pathlib import Path
from typing import Any, TypedDict

from dinflow.core.errors import DinflowError
from dinflow.settings import Settings, load_settings


class StepResult(TypedDict):
    summary: str
    page: str | None
    """In the MLflow UI."""


def arrived(config: str, day: str) -> bool:
    from dinflow.pipeline.arrival import has_arrived

    return has_arrived(load_settings(Path(config)), date.fromisoformat(day), datetime.now(UTC))


def spark_job(config: str, command: str, options: dict[str, object], master: str | None) -> dict[str, Any] | None:
    """Describe the Spark submission. None if the lake already has what a build would add."""
    from dinflow.pipeline.build import days_if_built
    from dinflow.pipeline.maintenance.retention import newest_trained_day
    from dinflow.pipeline.spark.submit import submission

    if command == "build" and days_if_built(Path(config), None, date.fromisoformat(str(options["--day"]))):
        return None
    if command == "retention":
        options = {"--day": newest_trained_day(load_settings(Path(config)))}
    return asdict(submission(Path(config), command, options, master))


def train(config: str, when: str | int, model: str, cold: bool = False) -> StepResult:
    """Train one model. `when` is a day, or for DRN a cutoff in epoch milliseconds."""
    from dinflow.pipeline.train import train

    settings, day = load_settings(Path(config)), date.fromisoformat(when) if isinstance(when, str) else None
    version = train(settings, day or int(when), model, day if cold else None)
    return _result(settings, f"{version}, AUC {version.auc:.4f}", version.run_id)


def gate(config: str, when: str | int, cold: bool = False) -> StepResult:
    from dinflow.pipeline.gate import gate, report_of
    from dinflow.registry.versions import Registry
    from dinflow.training.report.gate_run import RUN_TAG

    settings, day = load_settings(Path(config)), date.fromisoformat(when) if isinstance(when, str) else None
    # Nothing to do, unless another run has brought in late events or a new catalogue since this one trained.
    for model in settings.models if day else ["drn"]:
        train(config, when, model, cold)
    decision, registry = gate(settings, day or int(when)), Registry(settings, "ranker" if day else "drn")
    if report := report_of(settings, decision, registry.policy):
        print(f"The gate's report: {report}")
    judged = registry.client.get_model_version(registry.name, str(decision.version))
    return _result(settings, decision.reason, judged.tags.get(RUN_TAG) or judged.run_id or "")


def remove_old(config: str) -> StepResult:
    from dinflow.lake.storage import Lake
    from dinflow.pipeline.maintenance.retention import remove_old_files, remove_old_versions

    settings = load_settings(Path(config))
    files = remove_old_files(settings, Lake.of(settings).manifest().horizon, False) if settings.retention.days else []
    versions = [str(each) for own in remove_old_versions(settings, False).values() for each in own]
    return StepResult(summary=f"Removed {len(files):,} files, and {', '.join(versions) or 'no version'}.", page=None)


def _result(settings: Settings, summary: str, run_id: str) -> StepResult:
    from dinflow.registry.versions import Registry

    return StepResult(summary=summary, page=Registry(settings).page_of(run_id))


def _main(name: str, arguments: str, answer: str) -> int:
    try:
        result, status = globals()[name](**json.loads(arguments)), 0
    except DinflowError as error:
        result, status = str(error), error.exit_status
    Path(answer).write_text(json.dumps(result))
    return status


if __name__ == "__main__":
    sys.exit(_main(*sys.argv[1:]))
