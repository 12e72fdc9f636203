"""One major update as an MLflow run, ending in a registered version."""

import math
import time
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import mlflow
import numpy as np

from dinflow.core.days import moment_text
from dinflow.core.errors import DinflowError
from dinflow.core.progress import progress_console
from dinflow.registry.artifacts import GONE_OR_DAMAGED, fetched
from dinflow.registry.promotions import promotions
from dinflow.registry.versions import CHECKPOINT, Registry, Version
from dinflow.training.drn.checkpoint import Checkpoint
from dinflow.training.drn.experience import Experience
from dinflow.training.drn.major_update import MajorUpdate
from dinflow.training.drn.memory import Memory
from dinflow.training.drn.network import DuelingNetwork
from dinflow.training.drn.slots import Slots
from dinflow.training.drn.window import ReplayWindow
from dinflow.training.export.drn_graph import save_graph
from dinflow.training.export.log_model import log_model
from dinflow.training.gate.bootstrap import Bootstrap
from dinflow.training.gate.standards import standards_of
from dinflow.training.life_cycle.drn_lineage import choose_parent, exclusions, recipe

LARGEST_BATCH = 256  # requests
COLD_PASSES, WARM_PASSES = 4, 2
STEPS_A_PASS = 50  # at least, through smaller batches: the target network lags about so many behind
CHECKS = 10


def update_and_register(registry: Registry, window: ReplayWindow, fingerprint: str) -> Version:
    settings, started = window.settings, time.perf_counter()
    parent, inherited = _start(registry, window)
    experience = Experience(window, inherited.slots if inherited else Slots())
    memory = experience.memory()
    network = DuelingNetwork(memory.states, memory.actions, settings.drn.units)
    moments = network.scale_states.moments, network.scale_actions.moments
    if inherited:
        weights = inherited.weights
        for variable, value in zip(moments, inherited[2:], strict=True):
            variable.assign(value)
    else:
        click_rate = float(np.nanmean(memory.choices(experience.replayed[:: 1 + experience.known // 10_000])[1]))
        weights = network.initial_weights(settings.training.seed, click_rate / (1 - settings.drn.discount))
    update = MajorUpdate(network, weights, settings.drn, settings.training.seed)
    batch = min(experience.known // STEPS_A_PASS, LARGEST_BATCH)
    steps = (WARM_PASSES if parent else COLD_PASSES) * experience.known // batch

    until = moment_text(window.span.end, settings.timezone)
    start = f"from {parent}" if parent else "offline, from the log alone"
    message = f"{window.day}  drn replays {experience.known:,} transitions up to {until}, {start}."
    progress_console.print(message)
    tags = {"model": "drn", "day": str(window.day), "until": until, "start": start}
    with mlflow.start_run(experiment_id=registry.experiment_id, run_name=f"drn {until}", tags=tags) as run:
        mlflow.log_params(tags | settings.drn.model_dump())
        # Replay soon learns a small log by heart, so the best weights on later requests are kept.
        best = -math.inf
        for part in range(1, 1 + CHECKS):
            error = update.replay(memory, experience.replayed, math.ceil(steps / CHECKS), batch)
            if not math.isfinite(error):
                raise DinflowError(f"The loss of drn is {error}. Lower drn.learning_rate.")
            auc = _quality(registry, network, update.weights, memory, experience.validation)["auc"]
            mlflow.log_metrics({"squared_td_error": error, "validation_auc": auc}, step=part * steps // CHECKS)
            if not auc <= best:
                best, weights = auc, update.weights
        figures = _quality(registry, network, weights, memory, experience.gate)
        mlflow.log_metrics(
            figures | {"transitions": experience.known, "training_seconds": time.perf_counter() - started}
        )
        with TemporaryDirectory() as folder:
            Checkpoint(experience.slots, weights, *(each.numpy() for each in moments)).save(Path(folder))
            mlflow.log_artifacts(folder, CHECKPOINT)
        experience.layer.catalogue.drop_before(window.gate.start)
        return registry.register(
            log_model(settings, "drn", partial(save_graph, experience.features, experience.layer, network, weights)),
            run_id=run.info.run_id,
            model="drn",
            day=window.day,
            until=window.span.end,
            fingerprint=fingerprint,
            data_fingerprint=window.data_fingerprint,
            auc=figures["auc"],
            validation_auc=best,
            trained_until=window.replayed.end,
            gate_from=window.gate.start,
            recipe=recipe(settings),
            parent=parent,
            forgettings=window.forgettings,
            data_changed=window.changed,
            exclusions=exclusions(settings, window.span.end),
        )


def _start(registry: Registry, window: ReplayWindow) -> tuple[Version | None, Checkpoint | None]:
    with promotions(registry) as state:
        parent = choose_parent(window, registry.versions(), state.records)
    if parent is None:
        return None, None
    try:
        with fetched(registry.checkpoint_uri(parent)) as folder:
            return parent, Checkpoint.load(folder)
    except GONE_OR_DAMAGED:
        return None, None


def _quality(
    registry: Registry, network: DuelingNetwork, weights: np.ndarray, memory: Memory, requests: np.ndarray
) -> dict[str, float]:
    choices, clicks = memory.choices(requests)
    values = network(weights, choices).numpy()
    measured = standards_of(registry).measure(Bootstrap(clicks, choices.owners, draws=0), values, choices.owners)
    return {metric.key: each.value for metric, each in measured.items()} | {"mean_q": float(values.mean())}
