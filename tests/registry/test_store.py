"""A home that is copied or moved, and a store that is old or of the wrong kind."""

import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from dinflow.core.errors import InputError
from dinflow.pipeline.maintenance.retention import remove_old_versions
from dinflow.registry.artifacts import fetched
from dinflow.registry.versions import Registry
from dinflow.settings import load_settings
from tests.registry.store import EVENTS, add_version


def opened(folder):
    return Registry(load_settings(folder / "dinflow.yaml"))


def add_trained(registry, day):
    version = add_version(registry, day)
    registry.client.set_tag(version.run_id, "start", "cold")
    for folder in ("model", "checkpoint"):
        registry.client.log_text(version.run_id, str(day), f"{folder}/weights")
    registry.client.set_terminated(version.run_id)


def artifacts(folder):
    return sorted(path.read_text() for path in folder.rglob("checkpoint/weights"))


@pytest.fixture
def original(config, tmp_path):
    (folder := tmp_path / "the original").mkdir()
    (folder / "dinflow.yaml").write_text(f"name: shop\n{EVENTS}retention: {{versions: 1}}\n")
    return folder


def test_a_copy_leaves_the_original_alone_and_a_moved_home_has_its_models(original, tmp_path):
    add_trained(opened(original), 1)
    copy = opened(shutil.copytree(original, tmp_path / "copy"))
    add_trained(copy, 2)
    remove_old_versions(copy.settings, dry_run=False)
    assert (artifacts(original), artifacts(tmp_path / "copy")) == (["1"], ["2"])
    moved = opened(original.rename(tmp_path / "déplacé 100%"))
    with fetched(moved.uri(moved.versions()[0])) as model:
        assert (model / "weights").read_text() == "1"
    assert not original.exists()


@pytest.mark.slow
def test_a_copy_that_shares_the_originals_store_deletes_nothing(original, tmp_path, monkeypatch):
    monkeypatch.setenv("MLFLOW_TRACKING_URI", f"sqlite:///{tmp_path}/shared.db")
    for day in (1, 2):
        add_trained(opened(original), day)
    with pytest.raises(InputError, match="in another home"):
        remove_old_versions(opened(shutil.copytree(original, tmp_path / "copy")).settings, dry_run=False)
    assert artifacts(original) == ["1", "2"]
    moved = opened(original.rename(tmp_path / "moved"))
    remove_old_versions(moved.settings, dry_run=False)
    assert artifacts(tmp_path / "moved") == ["2"]


@pytest.mark.slow
def test_an_older_schema_is_upgraded_after_a_backup(original):
    from alembic import command
    from mlflow.store.db.utils import _get_alembic_config
    from mlflow.store.tracking.dbmodels.initial_models import Base
    from sqlalchemy import create_engine

    def schema(file):
        with closing(sqlite3.connect(file)) as database:
            return database.execute("select * from alembic_version").fetchone()

    (store := original / ".dinflow" / "mlflow.db").parent.mkdir()
    Base.metadata.create_all(create_engine(f"sqlite:///{store}"))
    command.upgrade(_get_alembic_config(f"sqlite:///{store}"), "+30")
    old = schema(store)
    assert add_version(opened(original), 1).version == 1
    assert [schema(backup) for backup in store.parent.glob("mlflow.db.*.backup")] == [old] != [schema(store)]


def test_databricks_is_refused_with_the_reason(original, monkeypatch):
    monkeypatch.setenv("MLFLOW_TRACKING_URI", "databricks://profile")
    with pytest.raises(InputError, match="Databricks, whose registries lack"):
        opened(original)
    assert [path.name for path in Path(original).iterdir()] == ["dinflow.yaml"]
