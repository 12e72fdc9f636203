import os
import subprocess
import sys
from datetime import date
from pathlib import Path

import mlflow
import pytest

from dinflow.registry.versions import Registry
from dinflow.settings import load_settings
from dinflow.settings.mlflow_address import redact, store_exists, tracking_uri
from tests.registry.store import EVENTS, add_version, move_in_mlflow

TRAINER = """
import sys
from pathlib import Path
from dinflow.registry.versions import Registry
from dinflow.settings import load_settings
from tests.registry.store import add_version

registry = Registry(load_settings(Path(sys.argv[1])))
registry.client.log_text(add_version(registry, 1, sys.argv[2]).run_id, "text", "note.txt")
"""


def test_a_version_is_read_back_from_its_tags(registry):
    version = add_version(registry, 2, "dien")
    assert (version.version, version.model, version.day, version.auc) == (1, "dien", date(2024, 3, 2), 0.7)
    assert version.gate_from == 1_709_337_600_000
    assert registry.versions() == [version]
    assert registry.find("dien", version.day, "f") == version
    assert registry.find("din", version.day, "f") is None
    assert registry.alias("champion") is None


def test_one_version_for_each_model_day_and_fingerprint(registry):
    added = [
        add_version(registry, 1),
        add_version(registry, 1),
        add_version(registry, 1, "dien"),
        add_version(registry, 2),
        add_version(registry, 1, fingerprint="changed"),
    ]
    assert [version.version for version in added] == [1, 1, 2, 3, 4]


def test_a_version_registered_by_hand_can_be_champion(registry, tmp_path):
    entry = registry.client.create_model_version(registry.name, str(tmp_path))
    move_in_mlflow(registry, entry.version)
    champion = registry.alias("champion")
    assert (champion.model, champion.gate_from) == ("external", entry.creation_timestamp)


def test_the_fluent_api_is_pointed_at_the_store_and_other_projects_are_not(registry, tmp_path):
    with mlflow.start_run() as run:
        assert registry.client.get_run(run.info.run_id).info.experiment_id == registry.experiment_id
    other = registry.settings.model_copy(update={"home": tmp_path})
    assert tracking_uri(other) != registry.tracking_uri
    assert not store_exists(other)


def test_the_environment_chooses_the_store(registry, tmp_path, monkeypatch):
    version = add_version(registry, 1)
    monkeypatch.setenv("MLFLOW_TRACKING_URI", registry.tracking_uri)
    assert Registry(registry.settings.model_copy(update={"home": tmp_path})).versions() == [version]
    assert not (tmp_path / "mlflow.db").exists()


@pytest.mark.slow
def test_three_trainers_race_on_an_empty_store(config, tmp_path):
    project, elsewhere = tmp_path / "a%20b projéct", tmp_path / "elsewhere"
    project.mkdir()
    elsewhere.mkdir()
    config = project / "dinflow.yaml"
    config.write_text(f"name: shop\n{EVENTS}")
    environment = os.environ | {"PYTHONPATH": str(Path(__file__).parents[2])}
    trainers = [
        subprocess.Popen([sys.executable, "-c", TRAINER, config, model], cwd=elsewhere, env=environment)
        for model in ("din", "dien", "din")
    ]
    assert [trainer.wait() for trainer in trainers] == [0, 0, 0]
    assert (project / ".dinflow" / "mlflow.db").is_file()
    assert sorted(version.model for version in Registry(load_settings(config)).versions()) == ["dien", "din"]
    assert len(list((project / ".dinflow" / "artifacts").rglob("note.txt"))) == 2
    assert list(elsewhere.iterdir()) == []


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("at postgresql://ann:s3cret@db/mlflow: down", "at postgresql://ann:***@db/mlflow: down"),
        ("https://ann:p@ss/word@host:5000", "https://ann:***@host:5000"),
        ("postgresql://db/mlflow?user=ann&password=s3cret&a=b", "postgresql://db/mlflow?user=ann&password=***&a=b"),
        ("http://host:5000/path", "http://host:5000/path"),
        ("sqlite:////data/a@b/mlflow.db", "sqlite:////data/a@b/mlflow.db"),
    ],
)
def test_passwords_are_hidden(text, expected):
    assert redact(text) == expected
