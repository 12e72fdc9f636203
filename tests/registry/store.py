"""A real MLflow store for tests. Creating one takes seconds, so projects share it under their own names."""

from datetime import date
from pathlib import Path
from uuid import uuid4

import pytest

from dinflow.core.days import day_start
from dinflow.registry.versions import Registry, Version
from dinflow.settings import load_settings

EVENTS = "events: {path: log.csv, user: user, item: item, time: time}\n"


@pytest.fixture
def config(tmp_path: Path, tmp_path_factory: pytest.TempPathFactory, monkeypatch: pytest.MonkeyPatch) -> Path:
    monkeypatch.delenv("MLFLOW_TRACKING_URI", raising=False)
    # Opening a registry exports its experiment; this puts the variable back afterwards.
    monkeypatch.setenv("MLFLOW_EXPERIMENT_ID", "0")
    path = tmp_path / "dinflow.yaml"
    path.write_text(f"name: shop-{uuid4().hex[:8]}\nhome: {tmp_path_factory.getbasetemp() / 'shared-home'}\n{EVENTS}")
    return path


@pytest.fixture
def registry(config: Path) -> Registry:
    return Registry(load_settings(config))


def add_version(
    registry: Registry,
    day: int,
    model: str = "din",
    source: str | None = None,
    fingerprint: str = "f",
    validation_auc: float = 0.71,
    gate_from: int | None = None,
    parent: Version | None = None,
    recipe: str = "",
) -> Version:
    """A version of that day of March 2024. Without a source it has no files, so it cannot be loaded."""
    start = day_start(date(2024, 3, day), "UTC")
    run = registry.client.create_run(registry.experiment_id)
    return registry.register(
        source or f"{run.info.artifact_uri}/model",
        run_id=run.info.run_id,
        model=model,
        day=date(2024, 3, day),
        fingerprint=fingerprint,
        data_fingerprint="d",
        auc=0.7,
        validation_auc=validation_auc,
        trained_until=start - 1000,
        gate_from=start if gate_from is None else gate_from,
        parent=parent,
        recipe=recipe,
    )


def move_in_mlflow(registry: Registry, version: int) -> None:
    """What the MLflow UI does."""
    registry.client.set_registered_model_alias(registry.name, "champion", str(version))
