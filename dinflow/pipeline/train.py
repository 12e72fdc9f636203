"""The training step: one version for each model, day and fingerprint."""

from datetime import date
from typing import TYPE_CHECKING

from dinflow.core.garbage_collection import collect_rarely
from dinflow.lake.locks import lock
from dinflow.settings import Settings
from dinflow.training.runtime import start_tensorflow

if TYPE_CHECKING:
    from dinflow.registry.versions import Version
    from dinflow.training.data.window import Window
    from dinflow.training.fit.multi_worker import WorkerGroup


def train(
    settings: Settings, when: date | int, model: str, cold_day: date | None = None, workers: WorkerGroup | None = None
) -> Version:
    """Train a ranker for a day, or DRN up to a cutoff, unless that version exists.

    With `cold_day`, the version owes nothing to an earlier day's: it starts cold on that day, and warm after.
    """
    collect_rarely()
    from dinflow.pipeline.checks import check_days, require_removals
    from dinflow.registry.versions import Registry
    from dinflow.training.data.window import open_window
    from dinflow.training.life_cycle.lineage import work_fingerprint

    require_removals(settings)
    window = open_window(settings, when)
    registry, day = Registry(settings, window.policy), window.day
    # A backfill and the daily run may ask for the same work: the second waits, then finds it done.
    with lock(settings, f"train-{model}-{day}"):
        done = current_version(window, model, registry.versions())
        if done and done.began >= (cold_day or date.min):
            return done
        registry.require_own_files()
        check_days(registry, day)
        registry.close_abandoned_runs(model, day)
        start_tensorflow(settings.home)
        from dinflow.training.life_cycle.run import train_and_register

        work = work_fingerprint(window, model) + (f"/{cold_day}" if cold_day else "")
        return train_and_register(registry, window, model, work, cold_day, workers)


def current_version(window: Window, model: str, versions: list[Version]) -> Version | None:
    """The model's newest version for the window's day that was trained on the present data and settings."""
    from dinflow.training.life_cycle.lineage import work_fingerprint

    work, of_day = work_fingerprint(window, model), (each for each in reversed(versions) if each.day == window.day)
    return next((each for each in of_day if each.fingerprint.partition("/")[0] == work), None)
