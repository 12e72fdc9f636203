"""The steps of DRN's major update, as both its DAG and `dinflow drn update` call them."""

from datetime import date
from pathlib import Path
from typing import TYPE_CHECKING

from dinflow.core.errors import DinflowError
from dinflow.core.fingerprint import fingerprint
from dinflow.core.garbage_collection import collect_rarely
from dinflow.lake.locks import lock
from dinflow.pipeline.checks import check_days, require_removals
from dinflow.pipeline.spark.submit import submit
from dinflow.registry.promotions import Record
from dinflow.registry.versions import Registry, Version
from dinflow.settings import Settings, load_settings
from dinflow.training.runtime import start_tensorflow

if TYPE_CHECKING:
    from dinflow.training.drn.window import ReplayWindow


def transitions(config: Path, day: date | None, until: int | None) -> int:
    """Up to `until`, or else to the end of the day. Gives that cutoff, and starts Spark only if it must."""
    from dinflow.jobs.transitions.cutoff import cutoff_if_fresh
    from dinflow.lake.storage import Lake

    settings = load_settings(config)
    fresh = cutoff_if_fresh(settings, Lake.of(settings).manifest(), day, until)
    return fresh or int(submit(config, "transitions", {"--day": day, "--until": until})["cutoff"])


def major_update(settings: Settings, cutoff: int) -> Version:
    """There is one version for each fingerprint, so an hour without new events adds none."""
    window, registry, work = _open(settings, cutoff)
    with lock(settings, f"train-drn-{window.day}"):
        if done := registry.find("drn", window.day, work):
            return done
        registry.require_own_files()
        check_days(registry, window.day)
        registry.close_abandoned_runs("drn", window.day)
        from dinflow.training.life_cycle.drn_run import update_and_register

        return update_and_register(registry, window, work)


def gate(settings: Settings, cutoff: int) -> Record:
    from dinflow.training.gate.decision import Judgement, decide

    window, registry, work = _open(settings, cutoff)
    if (challenger := registry.find("drn", window.day, work)) is None:
        raise DinflowError("No DRN is registered for the present data and settings. Train one: dinflow drn update")

    def record(judgement: Judgement) -> None:
        registry.client.set_tag(challenger.run_id, "decision", judgement.decision.reason)
        for name, value in judgement.decision.evidence.items():
            registry.client.log_metric(challenger.run_id, f"gate_{name}", value)

    return decide(registry, challenger, window.gate_rows, record)


def _open(settings: Settings, cutoff: int) -> tuple[ReplayWindow, Registry, str]:
    collect_rarely()
    start_tensorflow(settings.home)
    from dinflow.training.drn.window import ReplayWindow
    from dinflow.training.life_cycle.drn_lineage import recipe

    require_removals(settings)
    window = ReplayWindow(settings, cutoff)
    snapshots = window.snapshot_fingerprints
    return window, Registry(settings, "drn"), fingerprint(recipe(settings), window.data_fingerprint, snapshots)
