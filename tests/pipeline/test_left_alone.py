"""A project's week through the command line: a bad day, a correction, forgetting and retention."""

import pandas as pd
import pytest

from dinflow.core.days import day_start
from dinflow.core.errors import InputError
from dinflow.pipeline import steps
from dinflow.registry.versions import Registry
from dinflow.settings import load_settings
from tests.cli.test_app import dinflow
from tests.pipeline.project import DAYS, SETTINGS, report, write_project

pytestmark = pytest.mark.slow

STEADY = SETTINGS + "gate: {auc_margin: 0.1, log_loss_margin: 0.1}\ntraining: {max_epochs: 2}\n"


def test_a_bad_day_a_correction_forgetting_and_retention(tmp_path, monkeypatch):
    monkeypatch.setenv("MLFLOW_EXPERIMENT_ID", "0")

    def lose_clicks(log):
        bad = log.events["time_ms"].between(day_start(DAYS[4], "UTC"), day_start(DAYS[5], "UTC") - 1)
        log.events.loc[bad, "clicked"] = 0

    def run(day, more=""):
        config.write_text(STEADY + more)
        version = report(config, "run", "--day", day)["days"][0]["versions"][0]
        return version["version"], version["parent"]

    config = write_project(tmp_path, lose_clicks)
    assert run(DAYS[3]) == (1, None)
    for day in (DAYS[5], DAYS[4]):
        stopped = dinflow("run", "--day", day, "--config", config)
        assert stopped.returncode == 2
        assert f"{DAYS[4]} is unlike the days before it: a click rate of 0.0%, against a usual" in stopped.stderr
    exclude = f"quality: {{exclude: [{DAYS[4]}]}}\n"
    config.write_text(STEADY + exclude)
    with pytest.raises(InputError, match="Clear this run's Spark task"):
        steps.train(str(config), str(DAYS[4]), "din", False)
    assert run(DAYS[5], exclude) == (2, 1)

    events = pd.read_csv(tmp_path / "events.csv")
    events.loc[0, "clicked"] = 1 - events.loc[0, "clicked"]
    events.to_csv(tmp_path / "events.csv", index=False)
    assert run(DAYS[5], exclude) == (3, None)

    lists = tmp_path / ".dinflow" / "recommendations" / f"{DAYS[5]}.parquet"
    lists.parent.mkdir()
    pd.DataFrame({"user_id": ["user-0001", "user-0002"], "item_id": "i"}).to_parquet(lists)
    (tmp_path / "users.txt").write_text("\ufeffuser_id\r\n user-0001 \r\n\r\n")
    outcome = report(config, "forget", "--users", tmp_path / "users.txt")
    assert (outcome["events"] > 20, outcome["recommendations"]) == (True, 1)
    assert [version["version"] for version in outcome["versions"]["ranker"]] == [1, 2, 3]
    assert pd.read_parquet(lists)["user_id"].tolist() == ["user-0002"]
    assert run(DAYS[5], exclude) == (4, None)

    assert "Retention is off" in dinflow("retention", "--config", config).stdout
    config.write_text(STEADY + exclude + "retention: {versions: 1}\n")
    registry = Registry(load_settings(config))
    registry.client.set_registered_model_alias(registry.name, "audit", "1")
    assert report(config, "retention")["versions"] == {"ranker": []}
    registry.client.delete_registered_model_alias(registry.name, "audit")
    planned = report(config, "retention", "--dry-run")["versions"]
    assert [version["version"] for version in planned["ranker"]] == [1]
    assert len(list(tmp_path.rglob("saved_model.zip"))) == 4
    assert report(config, "retention")["versions"] == planned
    assert [len(list(tmp_path.rglob(name))) for name in ("saved_model.zip", "dense.npz")] == [3, 3]
    assert report(config, "rollback")["champion"]["version"] == 3
