"""One training as an MLflow run: settings, curves, the gate rows' scores and a registered version."""

import mlflow
import pandas as pd
from rich.console import Console

from dinflow.core.registry import Registry, Version
from dinflow.training.data.window import Window
from dinflow.training.serving.export import log_ranker
from dinflow.training.trainer import Trainer


def train_and_register(registry: Registry, window: Window, model: str, fingerprint: str) -> Version:
    trainer = Trainer(window, model)
    settings, split, console = window.settings, trainer.split, Console(stderr=True, highlight=False)

    def report(epoch: int, figures: dict[str, float]) -> None:
        mlflow.log_metrics(figures, step=epoch)
        console.print(
            f"{window.day} {model} epoch {epoch}: validation AUC {figures['validation_auc']:.4f}, "
            f"{figures['samples_per_second']:,.0f} samples a second"
        )

    tags = {"model": model, "day": str(window.day), "data_fingerprint": window.data_fingerprint}
    with mlflow.start_run(experiment_id=registry.experiment_id, run_name=f"{model} {window.day}", tags=tags) as run:
        # The tables' paths stay out: a URI may hold a password.
        shown = settings.model_dump(
            include={"timezone": True, "samples": True, "training": True}
            | {table: {"label", "context", "request", "category", "features"} for table in ("events", "items", "users")}
        )
        parameters = pd.json_normalize(shown).to_dict("records")[0]
        mlflow.log_params({key: str(value) for key, value in parameters.items() if key.count(".") < 2})
        mlflow.log_params(tags | {"first_day": window.first_day, "training_samples": trainer.census.candidates})
        mlflow.log_dict(shown, "settings.json")
        validation_auc = trainer.fit(report)
        scores, figures = trainer.gate_scores()
        mlflow.log_metrics(figures)
        mlflow.log_dict({"scores": scores.tolist()}, "gate_scores.json")
        return registry.register(
            log_ranker(trainer),
            run_id=run.info.run_id,
            model=model,
            day=window.day,
            fingerprint=fingerprint,
            data_fingerprint=window.data_fingerprint,
            auc=figures["auc"],
            validation_auc=validation_auc,
            trained_until=split.train.end,
            gate_from=split.gate.start,
        )
