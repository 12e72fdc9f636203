"""The gate step: choose the day's challenger and decide on it, then report."""

from datetime import date
from functools import partial
from typing import TYPE_CHECKING

from dinflow.core.errors import DinflowError
from dinflow.core.garbage_collection import collect_rarely
from dinflow.registry.versions import Policy, Registry
from dinflow.settings import Settings
from dinflow.training.runtime import start_tensorflow

if TYPE_CHECKING:
    from dinflow.training.gate.decision import Decision


def gate(settings: Settings, when: date | int) -> Decision:
    """Judge a day's best ranker, or DRN at a cutoff. A refusal is a decision like any other, not an error."""
    collect_rarely()
    start_tensorflow(settings.home)
    from dinflow.pipeline.train import current_version
    from dinflow.training.data.gate_lists import gate_lists
    from dinflow.training.data.gate_rows import gate_rows
    from dinflow.training.data.window import open_window
    from dinflow.training.gate.decision import decide
    from dinflow.training.report.gate_run import log_gate_run

    window = open_window(settings, when)
    registry = Registry(settings, window.policy)
    versions = registry.versions()
    trained = [version for model in window.models if (version := current_version(window, model, versions))]
    if not trained:
        command = f"dinflow {'drn update --until' if window.until else 'run --day'} {window.label}"
        raise DinflowError(f"No model is registered for the present data and settings. Train one: {command}")
    # By validation, so that the gate's rows take no part in the choice that they then test.
    by_lists = all(version.validation_lists is not None for version in trained)
    challenger = max(trained, key=lambda each: (by_lists and each.validation_lists, each.validation_auc))
    rows, lists = partial(gate_rows, window), partial(gate_lists, window)
    return decide(registry, challenger, rows, partial(log_gate_run, window, trained), lists)


def report_of(settings: Settings, decision: Decision, policy: Policy = "ranker") -> str | None:
    """Where the decision's report is. None after a skip, or if it could not be made."""
    from dinflow.training.report.gate_run import REPORT_TAG

    if decision.action == "skipped":
        return None
    registry = Registry(settings, policy)
    return registry.client.get_model_version(registry.name, str(decision.version)).tags.get(REPORT_TAG) or None
