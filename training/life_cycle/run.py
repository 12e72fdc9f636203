"""Make one version of a ranker or of DRN."""

import time
from datetime import date
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import mlflow
import pandas as pd

from dinflow.core.days import day_of
from dinflow.core.progress import progress_console
from dinflow.registry.artifacts import GONE_OR_DAMAGED, fetched
from dinflow.registry.promotions import promotions
from dinflow.registry.versions import CHECKPOINT, Registry, Version
from dinflow.training.data.window import DayWindow, ReplayWindow, Window
from dinflow.training.drn.trainer import DrnTrainer
from dinflow.training.export.drn_graph import save_drn_graph
from dinflow.training.export.log_model import log_model
from dinflow.training.export.ranker_graph import save_graph
from dinflow.training.fit.checkpoint import ARCHIVE
from dinflow.training.fit.multi_worker import WorkerGroup
from dinflow.training.fit.trainer import Trainer
from dinflow.training.life_cycle.lineage import choose_parent, exclusions, recipe, work_fingerprint


def train_and_register(
    registry: Registry,
    window: DayWindow | ReplayWindow,
    model: str,
    fingerprint: str,
    cold_day: date | None,
    workers: WorkerGroup | None,
) -> Version:
    """Choose a parent, fit, export and register, as one MLflow run."""
    settings, started = window.settings, time.perf_counter()
    trainer = DrnTrainer(window) if isinstance(window, ReplayWindow) else Trainer(window, model, workers)
    parent, start = _start(registry, trainer, model, cold_day)
    if workers:
        work = work_fingerprint(window, model)
        workers.broadcast({"day": str(window.day), "model": model, "work": work, "parent": parent and parent.version})
    progress_console.print(f"{window.day}  {model} starts {start}.")

    def report(step: int, figures: dict[str, float]) -> None:
        mlflow.log_metrics(figures, step=step)
        if rate := figures.get("samples_per_second"):
            scores = f"validation AUC {figures['validation_auc']:.4f}, {rate:,.0f} samples a second"
            progress_console.print(f"{window.day}  {model} epoch {step}: {scores}")

    tags = {"model": model, "day": str(window.day), "data_fingerprint": window.data_fingerprint, "start": start}
    tags |= {"until": window.label} if window.until else {"workers": str(workers.size if workers else 1)}
    with mlflow.start_run(experiment_id=registry.experiment_id, run_name=f"{model} {window.label}", tags=tags) as run:
        _log_settings(window, tags)
        validation_auc = trainer.fit(report)
        of_lists = trainer.lists.fit() if isinstance(trainer, Trainer) else trainer.of_lists
        seconds = time.perf_counter() - started
        scores, figures = trainer.gate_scores()
        mlflow.log_metrics(figures | of_lists | {"training_seconds": seconds})
        mlflow.log_dict({"scores": scores.tolist()}, "gate_scores.json")
        with TemporaryDirectory() as folder:
            trainer.save_checkpoint(Path(folder))
            mlflow.log_artifacts(folder, CHECKPOINT)
        return registry.register(
            log_model(settings, window.policy, partial(_save_graph, trainer), signals=bool(of_lists)),
            run_id=run.info.run_id,
            model=model,
            day=window.day,
            until=window.until,
            fingerprint=fingerprint,
            data_fingerprint=window.data_fingerprint,
            auc=figures["auc"],
            validation_auc=validation_auc,
            validation_lists=of_lists.get("validation_lists"),
            trained_until=window.split.train.end,
            gate_from=window.split.gate.start,
            recipe=recipe(settings, model),
            parent=parent,
            forgettings=window.forgettings,
            data_changed=window.changed,
            exclusions=exclusions(settings, window.until),
        )


def resume(registry: Registry, trainer: Trainer | DrnTrainer, parent: Version) -> None:
    """Load a version's checkpoint, which shares the embedding table with its model."""
    with fetched(registry.checkpoint_uri(parent)) as checkpoint, fetched(registry.uri(parent)) as model:
        for archive in model.rglob(ARCHIVE):
            archive.rename(checkpoint / ARCHIVE)
        trainer.resume(checkpoint, parent.trained_until)


def _start(
    registry: Registry, trainer: Trainer | DrnTrainer, model: str, cold_day: date | None
) -> tuple[Version | None, str]:
    """Resume from a parent if there is one. Also says which, or why not."""
    with promotions(registry) as state:
        parent, start = choose_parent(trainer.window, model, registry.versions(), state.records, cold_day)
    try:
        if parent:
            resume(registry, trainer, parent)
    except GONE_OR_DAMAGED:
        return None, f"cold: the checkpoint of {parent} is gone, damaged or of another shape"
    return parent, start


def _save_graph(trainer: Trainer | DrnTrainer, folder: Path) -> None:
    if isinstance(trainer, DrnTrainer):
        save_drn_graph(trainer, folder)
    else:
        save_graph(trainer.learner, trainer.features, trainer.split.gate, folder, trainer.lists.tower)


def _log_settings(window: Window, tags: dict[str, str]) -> None:
    settings = window.settings
    # The tables' paths stay out: a URI may hold a password.
    shown = settings.model_dump(
        include={"timezone": True, "samples": True, "drn" if window.until else "training": True}
        | {table: {"label", "context", "request", "category", "features"} for table in ("events", "items", "users")}
    )
    parameters = pd.json_normalize(shown, max_level=1).to_dict("records")[0]
    first_day = day_of(window.span.start + settings.day_lead, settings.timezone)
    mlflow.log_params({key: str(value) for key, value in parameters.items()} | tags | {"first_day": first_day})
    mlflow.log_dict(shown, "settings.json")
