"""One training as an MLflow run: settings, curves, the gate rows' scores and a registered version."""

import time
from datetime import date
from pathlib import Path
from tempfile import TemporaryDirectory

import mlflow
import pandas as pd

from dinflow.core.progress import progress_console
from dinflow.registry.artifacts import GONE_OR_DAMAGED, fetched
from dinflow.registry.promotions import promotions
from dinflow.registry.versions import CHECKPOINT, Registry, Version
from dinflow.training.data.window import Window
from dinflow.training.export.log_model import log_ranker
from dinflow.training.fit.checkpoint import ARCHIVE, save_checkpoint
from dinflow.training.fit.multi_worker import Team
from dinflow.training.fit.trainer import Trainer
from dinflow.training.life_cycle.lineage import choose_parent, recipe, work_fingerprint


def train_and_register(
    registry: Registry, window: Window, model: str, fingerprint: str, cold_day: date | None, team: Team | None
) -> Version:
    started = time.perf_counter()
    trainer = Trainer(window, model, team)
    parent, start = _start(registry, trainer, model, cold_day)
    if team:
        work = work_fingerprint(window, model)
        team.leaders({"day": str(window.day), "model": model, "work": work, "parent": parent and parent.version})
    progress_console.print(f"{window.day}  {model} starts {start}.")

    def report(epoch: int, figures: dict[str, float]) -> None:
        mlflow.log_metrics(figures, step=epoch)
        progress_console.print(
            f"{window.day}  {model} epoch {epoch}: validation AUC {figures['validation_auc']:.4f}, "
            f"{figures['samples_per_second']:,.0f} samples a second"
        )

    tags = {"model": model, "day": str(window.day), "data_fingerprint": window.data_fingerprint, "start": start}
    tags["workers"] = str(team.size if team else 1)
    with mlflow.start_run(experiment_id=registry.experiment_id, run_name=f"{model} {window.day}", tags=tags) as run:
        _log_settings(window, tags)
        validation_auc = trainer.fit(report)
        seconds = time.perf_counter() - started
        scores, figures = trainer.gate_scores()
        mlflow.log_metrics(figures | {"training_seconds": seconds})
        mlflow.log_dict({"scores": scores.tolist()}, "gate_scores.json")
        with TemporaryDirectory() as folder:
            save_checkpoint(trainer.learner, trainer.features, Path(folder), beside_model=True)
            mlflow.log_artifacts(folder, CHECKPOINT)
        return registry.register(
            log_ranker(window.settings, trainer.learner, trainer.features, window.split.gate),
            run_id=run.info.run_id,
            model=model,
            day=window.day,
            fingerprint=fingerprint,
            data_fingerprint=window.data_fingerprint,
            auc=figures["auc"],
            validation_auc=validation_auc,
            trained_until=window.split.train.end,
            gate_from=window.split.gate.start,
            recipe=recipe(window.settings, model),
            parent=parent,
            forgettings=window.forgettings,
            data_changed=window.changed,
        )


def _start(registry: Registry, trainer: Trainer, model: str, cold_day: date | None) -> tuple[Version | None, str]:
    """Resume from a parent if there is one. Also says which, or why not."""
    with promotions(registry) as state:
        parent, start = choose_parent(trainer.window, model, registry.versions(), state.records, cold_day)
    if parent is None:
        return None, start
    try:
        resume(registry, trainer, parent)
    except GONE_OR_DAMAGED:
        return None, f"cold: the checkpoint of {parent} is gone, damaged or of another shape"
    return parent, start


def resume(registry: Registry, trainer: Trainer, parent: Version) -> None:
    with fetched(registry.checkpoint_uri(parent)) as checkpoint, fetched(registry.uri(parent)) as model:
        for archive in model.rglob(ARCHIVE):
            archive.rename(checkpoint / ARCHIVE)
        trainer.resume(checkpoint, parent.trained_until)


def _log_settings(window: Window, tags: dict[str, str]) -> None:
    # The tables' paths stay out: a URI may hold a password.
    shown = window.settings.model_dump(
        include={"timezone": True, "samples": True, "training": True}
        | {table: {"label", "context", "request", "category", "features"} for table in ("events", "items", "users")}
    )
    parameters = pd.json_normalize(shown, max_level=1).to_dict("records")[0]
    mlflow.log_params({key: str(value) for key, value in parameters.items()} | tags | {"first_day": window.days[0]})
    mlflow.log_dict(shown, "settings.json")
