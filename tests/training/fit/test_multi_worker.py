"""Two workers against one. They listen on every interface, so they get a network of their own."""

import json
import os
import subprocess
import sys

import pytest

from dinflow.registry.versions import Registry
from dinflow.settings import load_settings
from tests.machine import kill_tree, namespace
from tests.pipeline.project import DAYS, report, write_project

pytestmark = pytest.mark.slow


@pytest.mark.long
def test_two_workers_reach_the_auc_of_one_cold_and_warm(tmp_path, monkeypatch):
    monkeypatch.delenv("MLFLOW_TRACKING_URI", raising=False)
    alone = write_project(tmp_path)
    together = alone.with_name("together.yaml")
    together.write_text(alone.read_text().replace("name: shop", "name: together"))
    days = ["--from", str(DAYS[-2]), "--day", str(DAYS[-1])]
    expected = report(alone, "run", *days)["days"]
    with namespace() as inside:
        workers = []
        for index in range(2):
            cluster = {"cluster": {"worker": ["127.0.0.1:2222", "127.0.0.1:2223"]}}
            environment = os.environ | {"TF_CONFIG": json.dumps(cluster | {"task": {"type": "worker", "index": index}})}
            command = [*inside, sys.executable, "-m", "dinflow", "run", f"--config={together}", "--json", *days]
            workers.append(subprocess.Popen(command, env=environment, stdout=subprocess.PIPE))
        try:
            outputs = [worker.communicate(timeout=400)[0] for worker in workers]
        finally:
            for worker in workers:
                kill_tree(worker)
    assert [worker.returncode for worker in workers] == [0, 0]
    led, helped = (json.loads(output)["days"] for output in outputs)
    assert helped == []
    one, two = ([day["versions"][0] for day in results] for results in (expected, led))
    assert [version["parent"] for version in two] == [None, 1]
    assert [version["auc"] for version in two] == pytest.approx([version["auc"] for version in one], abs=0.003)
    registry = Registry(load_settings(together))
    assert [registry.client.get_run(each.run_id).data.tags["workers"] for each in registry.versions()] == ["2", "2"]
