"""The training step: one version for each model, day and fingerprint."""

from datetime import date
from typing import TYPE_CHECKING

from dinflow.core.collector import collect_rarely
from dinflow.core.fingerprint import fingerprint
from dinflow.core.locks import lock
from dinflow.core.settings import Settings
from dinflow.training.runtime import start_tensorflow

if TYPE_CHECKING:
    from dinflow.core.registry import Version
    from dinflow.training.data.window import Window


def train(settings: Settings, day: date, model: str, cold: bool = False) -> "Version":
    """With `cold`, a version that started warm does not count as the work done."""
    collect_rarely()
    from dinflow.core.registry import Registry
    from dinflow.training.data.window import Window

    window, registry = Window(settings, day), Registry(settings)
    # A backfill and the daily run may ask for the same work: the second waits, then finds it done.
    with lock(settings, f"train-{model}-{day}"):
        done = current_version(window, model, registry.versions())
        if done and not (cold and done.parent):
            return done
        start_tensorflow(settings.home)
        from dinflow.training.run import train_and_register

        return train_and_register(registry, window, model, work_fingerprint(window, model, cold), cold)


def current_version(window: "Window", model: str, versions: list["Version"]) -> "Version | None":
    """The model's newest version for the window's day that was trained on the present data and settings."""
    wanted = {(model, window.day, work_fingerprint(window, model, cold)) for cold in (False, True)}
    return next((each for each in reversed(versions) if (each.model, each.day, each.fingerprint) in wanted), None)


def work_fingerprint(window: "Window", model: str, cold: bool = False) -> str:
    from dinflow.training.lineage import recipe

    snapshots = [snapshot and snapshot.fingerprint for snapshot in (window.items, window.users)]
    return fingerprint(recipe(window.settings, model), window.data_fingerprint, snapshots, cold)
