"""One judgement of the gate as an MLflow run: the decision, its evidence and the report."""

import logging
import math
from collections.abc import Mapping

from dinflow.registry.versions import Registry, Version
from dinflow.settings.mlflow_address import is_server, redact
from dinflow.training.data.window import Window
from dinflow.training.gate.decision import Judgement
from dinflow.training.gate.scoring import brief

ARTIFACT = "report.html"
RUN_TAG, REPORT_TAG, ERROR_TAG = "gate_run", "gate_report", "report_error"

log = logging.getLogger(__name__)


def log_gate_run(window: Window, challengers: list[Version], judgement: Judgement) -> None:
    """Log the report. It never raises: the decision is made, and a failed step would deny that."""
    try:
        _log_run(window, challengers, judgement)
    except Exception as error:
        log.warning("%s  The gate's report failed, and its decision stands. %s", window.day, brief(error))


def _log_run(window: Window, challengers: list[Version], judgement: Judgement) -> None:
    registry, version = judgement.comparison.registry, str(judgement.comparison.challenger.version)
    client = registry.client
    registry.require_own_files()
    # A version that is judged again must not point at the report of its earlier verdict.
    if REPORT_TAG in client.get_model_version(registry.name, version).tags:
        client.delete_model_version_tag(registry.name, version, REPORT_TAG)
    run = client.create_run(
        registry.experiment_id, tags=_tags(judgement), run_name=f"{'drn ' * bool(window.until)}gate {window.label}"
    ).info
    try:
        client.set_model_version_tag(registry.name, version, RUN_TAG, run.run_id)
        _log_metrics(registry, run.run_id, judgement.decision.evidence)
        evidence = {f"gate_{name}": value for name, value in judgement.decision.evidence.items()}
        _log_metrics(registry, judgement.comparison.challenger.run_id, evidence)
        # Imported here, so that a repeated decision does not wait for Matplotlib.
        from dinflow.training.report.new_day import champion_on_new_day
        from dinflow.training.report.page import render

        gaps: list[str] = []
        new_day = champion_on_new_day(window, judgement, gaps)
        _log_metrics(registry, run.run_id, {f"champion_{name}": value for name, value in new_day.items()})
        client.log_text(run.run_id, render(window, challengers, judgement, new_day, gaps), ARTIFACT)
        location = _location(registry, run.run_id, run.artifact_uri)
        client.set_model_version_tag(registry.name, version, REPORT_TAG, location)
    except Exception as error:
        client.set_tag(run.run_id, ERROR_TAG, brief(error))
        client.set_terminated(run.run_id, "FAILED")
        raise
    client.set_terminated(run.run_id)
    for gap in gaps:
        log.warning("%s  The gate's report is incomplete. %s", window.day, gap)


def _tags(judgement: Judgement) -> dict[str, str]:
    decision, challenger = judgement.decision, judgement.comparison.challenger
    tags = {
        "day": challenger.day,
        "decision": decision.action,
        "reason": decision.reason,
        "record": decision.number,
        "challenger": challenger.version,
        "previous_champion": decision.previous_champion,
        "champion": decision.champion,
    }
    return {name: str(value) for name, value in tags.items() if value is not None}


def _log_metrics(registry: Registry, run_id: str, figures: Mapping[str, float]) -> None:
    for name, value in figures.items():
        if math.isfinite(value):
            registry.client.log_metric(run_id, name, value)


def _location(registry: Registry, run_id: str, artifact_uri: str) -> str:
    """Something that a browser opens: the server's page if there is a server, or else the file."""
    if is_server(registry.tracking_uri) and (page := registry.page_of(run_id)):
        return f"{page}/artifacts/{ARTIFACT}"
    return redact(f"{artifact_uri}/{ARTIFACT}")
