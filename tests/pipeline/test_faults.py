"""`dinflow run` killed, short of disk, and cut off from MLflow. A rerun must end as a calm run does."""

import json
import os
import subprocess
import sys
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread

import mlflow
import pandas as pd
import pytest
import requests

from dinflow.lake.storage import Lake
from dinflow.registry.versions import Registry
from dinflow.settings import load_settings
from dinflow.stack.processes import supervised
from tests.cli.test_app import dinflow
from tests.jobs.project import in_order
from tests.machine import eventually, free_ports, kill_tree, namespace
from tests.pipeline.project import DAYS, SETTINGS, report, write_project

pytestmark = pytest.mark.slow

# Runs the real command, and sends it SIGKILL as the named function returns.
DIE_AFTER = """
import os, pkgutil, signal, sys
from dinflow.cli.app import main
from dinflow.training.runtime import start_tensorflow
start_tensorflow(None)
owner, _, name = sys.argv.pop(1).rpartition(".")
owner = pkgutil.resolve_name(owner)
real = getattr(owner, name)
setattr(owner, name, lambda *given, **named: (real(*given, **named), os.kill(os.getpid(), signal.SIGKILL)))
main()
"""
REQUEST = {"user_id": "u", "candidates": ["a"], "history_items": [], "history_times": [], "history_labels": []}


def project(folder):
    config = write_project(folder)
    config.write_text(SETTINGS + "gate: {auc_margin: 0.1, log_loss_margin: 0.1}\ntraining: {max_epochs: 2}\n")
    return config


def lake_of(config):
    """Every table's rows, without the files' names; and it holds no folder that its manifest does not name."""
    lake = Lake.of(load_settings(config))
    manifest, root = lake.manifest(), config.with_name(".dinflow") / "lake"
    assert {str(path.relative_to(root)) for path in root.glob("*/*")} == {
        "/".join(folder.split("/")[:2]) for folder in {*manifest.folders(), *manifest.retired}
    }
    tables = {"events": [part.folder for part in manifest.events], "tails": [manifest.tails[-1].folder]}
    tables |= {name: [f"{part.folder}/{name}" for part in manifest.samples] for name in ("samples", "statistics")}
    rows = {
        name: in_order(row | {"source": None} for folder in folders for row in lake.table(folder).to_pylist())
        for name, folders in tables.items()
    }
    return rows, {day: totals.fingerprint for day, totals in manifest.days.items()}


def champion_loads(config):
    registry = Registry(load_settings(config))
    scores = mlflow.pyfunc.load_model(f"models:/{registry.name}@champion").predict(pd.DataFrame([REQUEST]))["scores"]
    return 0 < scores[0][0] < 1


@pytest.fixture(autouse=True)
def experiment_variable_is_restored(monkeypatch):
    monkeypatch.setenv("MLFLOW_EXPERIMENT_ID", "0")


@pytest.fixture(scope="module")
def calm(tmp_path_factory):
    config = project(tmp_path_factory.mktemp("calm"))
    return config, report(config, "run", "--from", DAYS[-2])["champion"]


def test_killed_at_every_step(tmp_path, calm):
    config, command = project(tmp_path), ["run", f"--config={tmp_path / 'dinflow.yaml'}", f"--from={DAYS[-2]}"]
    for sign in ("events/*", "samples/*/samples", "tails/*"):
        process = subprocess.Popen([sys.executable, "-m", "dinflow", *command])
        eventually(lambda sign=sign: any((tmp_path / ".dinflow" / "lake").glob(sign)), 200, 0.02)
        kill_tree(process)
        assert Lake.of(load_settings(config)).manifest().days == {}
    steps = [
        ("dinflow.training.fit.trainer:Trainer._epoch", 0),
        ("mlflow:MlflowClient.create_model_version", 1),
        ("dinflow.registry.promotions:Promotions._set_champion", 1),
        ("mlflow.pyfunc.log_model", 1),
        ("dinflow.training.gate.comparison:GateComparison.against", 2),
    ]
    for place, (step, versions) in enumerate(steps):
        assert subprocess.run([sys.executable, "-c", DIE_AFTER, step, *command]).returncode == -9
        assert len(Registry(load_settings(config)).versions()) == versions
        assert place < 2 or champion_loads(config)
    champion = report(config, *command[:1], *command[2:])["champion"]
    assert (champion["version"], champion["auc"]) == (2, pytest.approx(calm[1]["auc"], abs=1e-6))
    assert lake_of(config) == lake_of(calm[0])
    registry = Registry(load_settings(config))
    assert len(registry.versions()) == 2
    assert len(registry.client.search_runs([registry.experiment_id], "attributes.status = 'KILLED'")) == 2


def test_a_disk_that_is_full_in_the_build_and_in_the_registering(tmp_path, calm):
    config, home = project(tmp_path), tmp_path / ".dinflow"
    home.mkdir()
    with namespace() as inside:

        def run(*command):
            return subprocess.run([*inside, *map(str, command)], capture_output=True, text=True)

        def attempt(size):
            assert run("mount", "-o", f"remount,size={size}", home).returncode == 0
            return run(sys.executable, "-m", "dinflow", "run", "--config", config, "--from", DAYS[-2], "--json")

        assert run("mount", "-t", "tmpfs", "tmpfs", home).returncode == 0
        needed = sum(path.stat().st_size for path in calm[0].with_name(".dinflow").rglob("*")) // 1024
        for size in ("200k", f"{needed // 3}k", f"{needed * 3 // 4}k"):
            failed = attempt(size)
            assert (failed.returncode, "Traceback" in failed.stderr) == (1, False), failed.stderr
            assert "full" in failed.stderr or "No space left" in failed.stderr, failed.stderr
        champion = json.loads(attempt("1g").stdout)["champion"]
        run("cp", "-a", home, tmp_path / "copy")
    home.rmdir()
    (tmp_path / "copy").rename(home)
    assert (champion["version"], champion["auc"]) == (2, pytest.approx(calm[1]["auc"], abs=1e-6))
    assert lake_of(config) == lake_of(calm[0])
    assert champion_loads(config)


@contextmanager
def losing_answers(port, lost):
    """A proxy of the server. For each path in `lost`, one request is carried out and its answer is lost."""

    class Proxy(BaseHTTPRequestHandler):
        def relay(self):
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            with requests.Session() as session:
                session.trust_env = False
                headers = {"Content-Type": self.headers.get("Content-Type", "")}
                answer = session.request(
                    self.command, f"http://127.0.0.1:{port}{self.path}", data=body, headers=headers
                )
            if lost and self.path.endswith(lost[0]):
                lost.pop(0)
                return
            self.send_response(answer.status_code)
            self.send_header("Content-Length", str(len(answer.content)))
            self.end_headers()
            self.wfile.write(answer.content)

        do_GET = do_POST = do_PUT = do_PATCH = do_DELETE = relay

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Proxy) as proxy:
        Thread(target=proxy.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{proxy.server_port}"
        proxy.shutdown()


def test_mlflow_goes_away_in_the_middle_of_registering(tmp_path, calm, monkeypatch):
    config, port = calm[0], free_ports()[0]
    store = [f"--backend-store-uri=sqlite:///{tmp_path}/server.db", f"--artifacts-destination={tmp_path}/artifacts"]
    lost = ["model-versions/create"]

    def is_up():
        with suppress(requests.ConnectionError), requests.Session() as session:
            session.trust_env = False
            return session.get(f"http://127.0.0.1:{port}/health").ok

    with supervised(tmp_path) as processes, losing_answers(port, lost) as address:
        environment = os.environ | {"MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false"}
        processes.start("mlflow", ["mlflow", "server", f"--port={port}", "--workers=1", *store], environment)
        eventually(is_up)
        monkeypatch.setenv("MLFLOW_TRACKING_URI", address)
        failed = dinflow("run", "--config", config)
        assert (failed.returncode, lost, "Traceback" in failed.stderr) == (1, [], False), failed.stderr
        assert report(config, "run")["champion"]["version"] == 1
        assert len(Registry(load_settings(config)).versions()) == 1
        assert champion_loads(config)
