"""The gate step: choose the day's challenger and decide on it."""

from datetime import date
from typing import TYPE_CHECKING

from dinflow.core.errors import DinflowError
from dinflow.core.registry import Registry
from dinflow.core.settings import Settings

if TYPE_CHECKING:
    from dinflow.training.gate.decision import Decision


def gate(settings: Settings, day: date) -> "Decision":
    """A refusal is a decision like any other, not an error."""
    from dinflow.pipeline.train import current_version
    from dinflow.training.data.gate_rows import gate_rows
    from dinflow.training.data.window import Window
    from dinflow.training.gate.decision import decide

    window, registry = Window(settings, day), Registry(settings)
    versions = registry.versions()
    trained = [version for model in settings.models if (version := current_version(window, model, versions))]
    if not trained:
        raise DinflowError(
            f"No model of {day} is registered for the present data and settings. Train one: dinflow run --day {day}"
        )
    # By validation, so that the gate's rows take no part in the choice that they then test.
    challenger = max(trained, key=lambda version: version.validation_auc)
    return decide(registry, challenger, lambda: gate_rows(settings, day))
