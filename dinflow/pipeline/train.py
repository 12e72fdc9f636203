"""The training step: one version for each model, day and fingerprint."""

import os
from datetime import date
from typing import TYPE_CHECKING

from dinflow.core.fingerprint import fingerprint
from dinflow.core.locks import lock
from dinflow.core.settings import Settings

if TYPE_CHECKING:
    from dinflow.core.registry import Version
    from dinflow.training.data.window import Window


def fingerprint_of(settings: Settings, day: date, model: str) -> str:
    from dinflow.training.data.window import Window

    return _fingerprint(Window(settings, day), model)


def train(settings: Settings, day: date, model: str) -> "Version":
    from dinflow.core.registry import Registry
    from dinflow.training.data.window import Window

    window, registry = Window(settings, day), Registry(settings)
    work = _fingerprint(window, model)
    # A backfill and the daily run may ask for the same work: the second waits, then finds it done.
    with lock(settings, f"train-{model}-{day}"):
        if done := registry.find(model, day, work):
            return done
        os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
        from dinflow.training.run import train_and_register

        return train_and_register(registry, window, model, work)


def _fingerprint(window: "Window", model: str) -> str:
    settings = window.settings
    snapshots = [snapshot and snapshot.fingerprint for snapshot in (window.items, window.users)]
    features = [table and list(table.features.items()) for table in (settings.items, settings.users)]
    context = list(settings.events.context.items())
    return fingerprint(model, window.data_fingerprint, snapshots, features, context, settings.training)
