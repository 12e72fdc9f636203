from pathlib import Path

import pytest

from dinflow.core.errors import InputError
from dinflow.settings import load_settings
from dinflow.settings.data import Events
from tests.registry.store import EVENTS

SMALLEST = f"name: shop\n{EVENTS}"


def load(folder: Path, text: str):
    (folder / "dinflow.yaml").write_text(text, encoding="utf-8")
    return load_settings(folder / "dinflow.yaml")


def test_a_name_and_four_keys_are_enough(tmp_path):
    settings = load(tmp_path, SMALLEST)
    assert (settings.timezone, settings.models, settings.promotion) == ("UTC", ["din", "dien"], "auto")
    assert settings.gate.auc_margin == 0.005
    assert settings.sampled


def test_paths_are_relative_to_the_file_and_uris_stay(tmp_path, monkeypatch):
    project = tmp_path / "project"
    project.mkdir()
    (project / "dinflow.yaml").write_text(SMALLEST + "items: {path: 's3://bucket/items.csv', id: id}")
    monkeypatch.chdir(tmp_path)
    settings = load_settings(Path("project/dinflow.yaml"))
    assert settings.home == project / ".dinflow"
    assert settings.events.path == str(project / "log.csv")
    assert settings.items.path == "s3://bucket/items.csv"


def test_column_names_stay_text(tmp_path):
    events = load(tmp_path, "name: shop\nevents: {path: a.csv, user: no, item: 7, time: 时间}").events
    assert (events.user, events.item, events.time) == ("no", "7", "时间")


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("", "holds no settings"),
        ("- a list", "holds no settings"),
        ("name: [", "not valid YAML"),
        (SMALLEST + "name: again", "duplicate key"),
        (EVENTS, "name: missing"),
        ("name: shop\nevents: {path: a.csv, user: u, item: i}", "events.time: missing"),
        (SMALLEST + "timezon: UTC", "did you mean `timezone`"),
        (
            SMALLEST + "items: {path: a.csv, id: id, categry: tag}",
            "items.categry: unknown key; did you mean `category`",
        ),
        (SMALLEST + "gate: {zzz: 1}", "the keys here are auc_margin"),
        (SMALLEST + "timezone: Mars/Olympus", "not a time zone"),
        (SMALLEST + "models: [din, bert]", "'bert'"),
        (SMALLEST + "quality: {exclude: [{from: 2024-01-01, until: 2024-01-01}]}", "write just the day"),
        (SMALLEST + "quality: {exclude: [{from: 2024-01-01, to: 2024-01-02}]}", "the keys here are from, until"),
        (SMALLEST + "quality: {accept: [2024-02-30]}", "not valid YAML"),
        (SMALLEST + "databases: {mlflow: 'mysql://a/b'}", "postgresql://USER@HOST/DATABASE"),
        (SMALLEST + "models: []", "models:"),
        (SMALLEST + "gate: {auc_margin: -1}", "gate.auc_margin"),
        (SMALLEST + "gate: {auc_margin: .nan}", "gate.auc_margin"),
        (f"name: it's mine\n{EVENTS}", "name:"),
    ],
)
def test_a_fault_is_named(tmp_path, text, expected):
    with pytest.raises(InputError) as raised:
        load(tmp_path, text)
    assert expected in str(raised.value)
    assert "dinflow.yaml" in str(raised.value)


def test_all_faults_are_reported_at_once(tmp_path):
    with pytest.raises(InputError, match=r"(?s)timezone.*promotion"):
        load(tmp_path, SMALLEST + "timezone: Nowhere\npromotion: never")


def test_a_file_that_is_missing_or_not_utf8(tmp_path):
    path = tmp_path / "dinflow.yaml"
    with pytest.raises(InputError, match="--config"):
        load_settings(path)
    path.write_bytes(f"# café\n{SMALLEST}".encode("latin-1"))
    with pytest.raises(InputError, match="UTF-8"):
        load_settings(path)


def test_context_must_not_hold_all_that_the_label_is_made_of():
    events = {"path": "log.csv", "user": "u", "item": "i", "time": "t", "context": {"length": "number"}}
    assert Events.model_validate(events | {"label": "played > 0.5 * length"}).context == {"length": "number"}
    with pytest.raises(ValueError, match="`length` is the label"):
        Events.model_validate(events | {"label": "Length >= 4 and length is not null"})


def test_a_variable_overrides_a_key(tmp_path, monkeypatch):
    monkeypatch.setenv("DINFLOW__SPARK__MASTER", "spark://master:7077")
    spark = load(tmp_path, SMALLEST + "spark: {memory: 2g}").spark
    assert (spark.master, spark.memory) == ("spark://master:7077", "2g")


def test_an_excluded_time_is_a_day_or_a_range_in_the_projects_zone(tmp_path):
    ranges = "[1971-01-02, '1971-01-04', {from: 1971-01-06 01:00:00, until: '1971-01-06T02:30'}, "
    ranges += "{from: 1971-01-08T00:00:00Z, until: 1971-01-08T02:00:00+01:00}]"
    excluded = load(tmp_path, f"{SMALLEST}timezone: Etc/GMT-1\nquality: {{exclude: {ranges}}}").excluded
    hours = [tuple(time / 3_600_000 - 365 * 24 for time in span) for span in excluded]
    assert hours == [(23, 47), (71, 95), (120, 121.5), (168, 169)]
