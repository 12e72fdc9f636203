"""`dinflow drn`, as a user runs it."""

import json
import re
from pathlib import Path

import mlflow
import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

from dinflow.core.days import day_end
from dinflow.registry.versions import Registry
from dinflow.settings import load_settings
from dinflow.simulator.policies import POLICIES
from dinflow.training.data.gate_rows import gate_rows
from dinflow.training.data.window import ReplayWindow
from tests.cli.test_app import dinflow
from tests.pipeline.project import DAYS, report, write_project

pytestmark = pytest.mark.slow


def test_updates_descend_from_the_champion_and_bad_ones_leave_it_alone(tmp_path):
    config = write_project(tmp_path)
    # A wide margin, so that the test does not hang on a close verdict.
    config.write_text(config.read_text() + "gate: {auc_margin: 0.05, ranking_margin: 0.05}\n")
    settings_text, settings = config.read_text(), load_settings(config)
    first = report(config, "drn", "update", "--day", DAYS[3])
    assert (first["decision"]["action"], first["version"]["parent"]) == ("promoted", None)
    assert first["version"]["auc"] == pytest.approx(first["decision"]["evidence"]["auc"], abs=2e-3)
    assert first["version"]["auc"] > first["decision"]["evidence"]["popularity_auc"] + 0.05
    assert report(config, "drn", "update", "--day", DAYS[3]) == first

    hourly = report(config, "drn", "update", "--until", f"{DAYS[4]}T15:00")
    assert (hourly["version"]["parent"], hourly["champion"]["version"]) == (1, 2)
    assert {"auc_change", "ndcg_at_5_change", "precision_at_5_change"} <= set(hourly["decision"]["evidence"])
    page = Path(hourly["report"].removeprefix("file://")).read_text()
    assert ("drn v1" in page, "dinflow rollback --policy drn" in page, "Log loss" in page) == (True, True, False)
    assert "incomplete" not in page
    backfill = report(config, "drn", "update", "--until", f"{DAYS[4]}T09:00")
    assert (backfill["version"]["parent"], backfill["decision"]["action"]) == (1, "skipped")

    too_early = dinflow("drn", "update", "--config", config, "--until", f"{DAYS[0]}T03:00")
    assert (too_early.returncode, "Too few transitions" in too_early.stderr) == (2, True)
    config.write_text(settings_text + "drn: {learning_rate: 30}\n")
    broken = dinflow("drn", "update", "--config", config)
    assert (broken.returncode, "The loss of drn is" in broken.stderr) == (1, True)
    config.write_text(settings_text + "drn: {learning_rate: 1}\n")
    diverged = report(config, "drn", "update")
    assert (diverged["decision"]["action"], diverged["champion"]["version"]) == ("refused", 2)
    # Such weights are chaos, so which rule catches them first depends on the processor's rounding.
    assert re.search("Q-values diverge|not clearly above|clearly below", diverged["decision"]["reason"])
    config.write_text(settings_text)

    assert "dinflow resume --policy drn" in report(config, "rollback", "--policy", "drn")["record"]["reason"]
    status = report(config, "status")
    assert (status["drn"]["champion"]["version"], status["drn"]["paused"], len(status["drn"]["versions"])) == (
        1,
        True,
        4,
    )
    assert (status["champion"], status["paused"]) == (None, False)
    assert "DRN champion: version 1" in dinflow("status", "--config", config).stdout

    Registry(settings)
    model, rows = (
        mlflow.pyfunc.load_model("models:/shop-drn@champion"),
        gate_rows(ReplayWindow(settings, day_end(DAYS[3], "UTC"))),
    )
    assert roc_auc_score(rows.labels, np.concatenate(model.predict(rows.requests)["scores"])) > 0.65
    stranger = {
        "user_id": "?",
        "candidates": ["?"] * 70,
        "history_items": [],
        "history_times": [],
        "history_labels": [],
    }
    assert np.isfinite(model.predict(pd.DataFrame([stranger]))["scores"][0]).sum() == 70


@pytest.mark.long
def test_the_simulator_needs_no_project(tmp_path):
    result = dinflow("drn", "simulate", "--seed", 11, "--json", cwd=tmp_path)
    assert result.returncode == 0, result.stderr
    outcome = json.loads(result.stdout)
    policies = outcome["policies"]
    assert list(policies) == list(POLICIES)
    assert set(policies["drn"]) == {"clicks", "ctr", "precision_at_5", "ndcg", "diversity", "return_rate"}
    assert all(policies[name]["clicks"] > 1.5 * policies["random"]["clicks"] for name in list(POLICIES)[2:])
    client = mlflow.MlflowClient(f"sqlite:///{tmp_path}/.dinflow/mlflow.db")
    assert client.get_run(outcome["run_id"]).data.metrics["drn/clicks"] == policies["drn"]["clicks"]
    assert [each.path for each in client.list_artifacts(outcome["run_id"])] == ["over_time.png"]
