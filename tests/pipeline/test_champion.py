"""A champion as its consumers meet it, and what must not disturb it."""

import json
import os
import socket
import sys
import time
from pathlib import Path

import mlflow
import numpy as np
import pytest
import requests

from dinflow.registry.versions import Registry
from dinflow.settings import load_settings
from dinflow.stack.processes import supervised
from dinflow.training.data.gate_rows import gate_rows
from dinflow.training.data.window import DayWindow
from tests.cli.test_app import dinflow, python
from tests.pipeline.project import DAYS, SETTINGS, report, write_project

pytestmark = pytest.mark.slow

ODD_IDS = ["007", "7", "9007199254740993", "9007199254740992", "-9223372036854775807", "影片"]
EMPTY = {"user_id": "new", "history_items": [], "history_times": [], "history_labels": []}
WITHOUT_DINFLOW = """
import json, sys
sys.modules["dinflow"] = None
import mlflow, pandas
model = mlflow.pyfunc.load_model("models:/shop-ranker@champion")
print(json.dumps(model.predict(pandas.DataFrame(json.load(open(sys.argv[1]))))["scores"].tolist()))
"""


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    def rename(log):
        for table in (log.events, log.items):
            table["item_id"] = table["item_id"].replace(dict(zip(log.items["item_id"], ODD_IDS, strict=False)))

    config = write_project(tmp_path_factory.mktemp("champion"), rename)
    report(config, "run")
    return config


@pytest.fixture(scope="module")
def evaluation(project):
    """The store, the gate's rows as JSON records, and the scores that training gave them."""
    settings = load_settings(project)
    registry = Registry(settings)
    run = registry.client.get_run(registry.alias("champion").run_id)
    assert {"auc", "gauc", "log_loss", "calibration", "validation_auc"} <= set(run.data.metrics)
    scores = mlflow.artifacts.load_dict(f"{run.info.artifact_uri}/gate_scores.json")["scores"]
    return (
        registry.tracking_uri,
        json.loads(gate_rows(DayWindow(settings, DAYS[-1])).requests.to_json(orient="records")),
        scores,
    )


def test_it_loads_by_alias_without_dinflow_and_scores_as_in_training(evaluation, tmp_path):
    store, records, scores = evaluation
    (tmp_path / "rows.json").write_text(json.dumps(records))
    result = python("-c", WITHOUT_DINFLOW, tmp_path / "rows.json", cwd=tmp_path, MLFLOW_TRACKING_URI=store)
    assert result.returncode == 0, result.stderr
    np.testing.assert_allclose(np.concatenate(json.loads(result.stdout)), scores, atol=1e-5)


def test_mlflow_serves_the_same_scores_and_takes_ragged_lists_and_odd_ids(evaluation, tmp_path):
    store, records, scores = evaluation
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    serve = ["mlflow", "models", "serve", "-m", "models:/shop-ranker@champion", "--env-manager=local", f"--port={port}"]
    with supervised(tmp_path) as processes, requests.Session() as session:
        session.trust_env = False
        processes.start("serve", serve, os.environ | {"MLFLOW_TRACKING_URI": store, "PATH": path})

        def post(rows):
            answer = session.post(f"http://127.0.0.1:{port}/invocations", json={"dataframe_records": rows})
            assert answer.ok, answer.text
            return [row["scores"] for row in answer.json()["predictions"]]

        for _ in range(180):
            processes.check()
            with socket.socket() as probe:
                if probe.connect_ex(("127.0.0.1", port)) == 0:
                    break
            time.sleep(1)
        np.testing.assert_allclose(np.concatenate(post(records)), scores, atol=1e-5)
        single = {"history_items": ["never seen"], "history_times": [0], "history_labels": [1], "candidates": ["7"]}
        odd, one = post([EMPTY | {"candidates": [*ODD_IDS, "unknown", "also unknown"]}, EMPTY | single])
        pair = EMPTY | {"candidates": ODD_IDS[:2]}
        (listed,), (described,) = post([pair]), post([pair | {"candidate_category": ["never seen", None]}])
    assert len({round(score, 6) for score in odd}) == len(ODD_IDS) + 1
    assert len(one) == 1
    assert (described[0] != pytest.approx(listed[0]), described[1]) == (True, pytest.approx(listed[1]))
    assert 0 < one[0] < 1


@pytest.mark.parametrize(
    ("old", "new", "arguments", "message"),
    [
        ("events.csv", "gone.csv", [], "No file is at"),
        ("label:", "lable:", [], "did you mean `label`"),
        ("user: user_id", "user: visitor", [], "has no column `visitor`"),
        ("label: clicked", "label: clicked > 5", [], "One class only"),
        ("", "", ["--day", "2025-04-01"], "no events on 2025-04-01"),
    ],
)
def test_bad_input_changes_neither_the_lake_nor_the_champion(project, old, new, arguments, message):
    home = project.with_name(".dinflow")

    def stored():
        return {path: path.stat().st_mtime_ns for path in (home / "mlflow.db", *(home / "lake").rglob("*"))}

    before, faulty = stored(), project.with_name("faulty.yaml")
    faulty.write_text(SETTINGS.replace(old, new))
    result = dinflow("run", "--config", faulty, *arguments)
    assert result.returncode == 2
    assert message in result.stderr
    assert "Traceback" not in result.stderr
    assert stored() == before
