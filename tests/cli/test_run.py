"""`dinflow run`, from a simulated log to a champion."""

import json

import pytest

from dinflow.simulator.demo_project import DEMO_DAYS, write_demo_project
from tests.cli.test_app import dinflow


@pytest.mark.slow
def test_run_rerun_backfill_and_refusal(tmp_path, monkeypatch):
    monkeypatch.delenv("MLFLOW_TRACKING_URI", raising=False)
    config = tmp_path / "project" / "dinflow.yaml"
    write_demo_project(config)
    settings = config.read_text().replace("[din, dien]", "[din]")
    config.write_text(settings + "training: {max_epochs: 3}\n")
    first, second, third = DEMO_DAYS

    def run(*arguments):
        result = dinflow("run", "--config", config, "--json", *arguments, cwd=tmp_path)
        assert result.returncode == 0, result.stderr
        return json.loads(result.stdout)

    report = run("--from", second, "--day", third)
    assert [day["day"] for day in report["days"]] == [str(second), str(third)]
    assert report["days"][0]["decision"]["action"] == "promoted"
    assert report["days"][1]["decision"]["evidence"]["compared_rows"] > 100
    assert run("--from", second, "--day", third) == report

    backfill = run("--day", first)
    assert backfill["days"][0]["decision"]["action"] == "skipped"
    assert backfill["champion"] == report["champion"]

    config.write_text(settings + "training: {max_epochs: 1, learning_rate: 1e-12, embedding_learning_rate: 1e-12}\n")
    untrained = run("--day", third)
    assert untrained["days"][0]["decision"]["action"] == "refused"
    assert untrained["champion"] == report["champion"]
    assert [path.name for path in tmp_path.iterdir()] == ["project"]
