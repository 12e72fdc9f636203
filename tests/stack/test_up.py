import json
import os
import socket
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import psutil
import pytest
import requests
from ruamel.yaml import YAML

from dinflow.stack.airflow_home import AirflowHome

EXAMPLES = Path(__file__).parents[2] / "examples"
DINFLOW = [sys.executable, "-m", "dinflow"]
DAY = "2022-05-08"


@pytest.fixture(autouse=True)
def local_store(monkeypatch):
    monkeypatch.delenv("MLFLOW_TRACKING_URI", raising=False)


@pytest.fixture
def config(tmp_path):
    path = tmp_path / "dinflow.yaml"
    path.write_text("name: shop\nevents: {path: events.csv, user: user, item: item, time: time}\n")
    return path


@pytest.fixture
def kuairand(tmp_path):
    data = Path(os.environ.get("DINFLOW_DATA", tmp_path), "kuairand-pure").resolve()
    if not data.is_dir():
        pytest.skip("DINFLOW_DATA does not hold kuairand-pure")
    settings = YAML().load(next(EXAMPLES.glob("kuairand*.yaml")))
    for table in {"events", "items", "users"} & set(settings):
        settings[table]["path"] = str(data / Path(settings[table]["path"]).name)
    settings |= {"home": "home", "schedule": {"retries": 0}}
    YAML().dump(settings, tmp_path / "dinflow.yaml")
    return tmp_path / "dinflow.yaml"


def free_ports():
    with socket.create_server(("127.0.0.1", 0)) as first, socket.create_server(("127.0.0.1", 0)) as second:
        return first.getsockname()[1], second.getsockname()[1]


def up_command(config, airflow_port, mlflow_port):
    return [*DINFLOW, "up", f"--config={config}", f"--airflow-port={airflow_port}", f"--mlflow-port={mlflow_port}"]


@pytest.mark.parametrize("option", ["--airflow-port", "--mlflow-port"])
def test_a_busy_port_gets_one_message(config, option):
    with socket.create_server(("127.0.0.1", 0)) as busy:
        port = busy.getsockname()[1]
        command = [*up_command(config, *free_ports()), f"{option}={port}"]
        answer = subprocess.run(command, capture_output=True, text=True, timeout=60)
    assert answer.returncode == 2
    assert f"port {port}: address already in use. Free it, or choose another with {option}." in answer.stderr
    assert "Traceback" not in answer.stderr


def test_settings_meant_for_another_airflow_are_not_inherited(config, monkeypatch, tmp_path):
    monkeypatch.setenv("AIRFLOW__DATABASE__SQL_ALCHEMY_CONN", f"sqlite:///{tmp_path}/other.db")
    assert "AIRFLOW__DATABASE__SQL_ALCHEMY_CONN" not in AirflowHome(config).environment()


class Watch:
    """Remembers every process that `dinflow up` has started, and every address they have listened on."""

    def __init__(self, up):
        self.up, self.processes, self.listeners = up, set(), set()

    def until(self, condition, seconds):
        deadline = time.monotonic() + seconds
        while not condition():
            assert self.up.poll() is None, "dinflow up stopped"
            assert time.monotonic() < deadline, "timed out"
            time.sleep(2)
            for process in psutil.Process(self.up.pid).children(recursive=True):
                self.processes.add(process)
                with suppress(psutil.Error):
                    self.listeners |= {each.laddr for each in process.net_connections() if each.status == "LISTEN"}

    def survivors(self):
        alive = []
        for process in self.processes:
            with suppress(psutil.NoSuchProcess):
                if process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
                    alive.append(process)
        return alive


@pytest.mark.slow
def test_kuairand_reaches_a_champion_under_the_real_scheduler(kuairand, tmp_path):
    home, output = AirflowHome(kuairand), tmp_path / "up.log"
    airflow_port, mlflow_port = free_ports()
    airflow = f"http://127.0.0.1:{airflow_port}"
    runs = f"{airflow}/api/v2/dags/{home.dag_id}/dagRuns"
    with output.open("w") as log:
        up = subprocess.Popen(up_command(kuairand, airflow_port, mlflow_port), stdout=log, stderr=log)
    watch, session = Watch(up), requests.Session()
    session.trust_env = False
    # SQLite answers 503 while another component holds its lock.
    retry = requests.adapters.Retry(5, status_forcelist=[503], allowed_methods=None, backoff_factor=1)
    session.mount("http://", requests.adapters.HTTPAdapter(max_retries=retry))
    try:
        watch.until(lambda: "Ready" in output.read_text(), 600)
        assert session.get(runs).status_code == 401
        password = json.loads(home.password_file.read_text())["admin"]
        token = session.post(f"{airflow}/auth/token", json={"username": "admin", "password": password}).json()
        session.headers["Authorization"] = f"Bearer {token['access_token']}"
        trigger = {"dag_run_id": "one", "logical_date": None, "conf": {"day": DAY}}
        # Both at once, on an empty lake.
        both = runs, runs.replace("_daily", "_drn_major_update")
        for each in both:
            session.post(each, json=trigger).raise_for_status()
        watch.until(
            lambda: {session.get(f"{each}/one").json()["state"] for each in both} <= {"success", "failed"}, 1500
        )
        assert session.get(f"{both[1]}/one").json()["state"] == "success"

        tasks = session.get(f"{runs}/one/taskInstances").json()["task_instances"]
        expected = ["wait_for_data", "build", *(f"train_{model}" for model in home.settings.models), "gate"]
        assert {task["task_id"]: task["state"] for task in tasks} == dict.fromkeys(expected, "success")
        assert "spark-submit" in session.get(f"{runs}/one/taskInstances/build/logs/1").text
        del session.headers["Authorization"]
        for policy in ("ranker", "drn"):
            champion = session.get(
                f"http://127.0.0.1:{mlflow_port}/api/2.0/mlflow/registered-models/alias",
                params={"name": f"{home.settings.name}-{policy}", "alias": "champion"},
            ).json()["model_version"]
            tags = {tag["key"]: tag["value"] for tag in champion["tags"]}
            assert tags["day"] == DAY
            assert float(tags["auc"]) > 0.6
    finally:
        session.close()
        up.terminate()
        up.wait(90)

    assert up.returncode == 0
    assert watch.survivors() == []
    assert {address.ip for address in watch.listeners} <= {"127.0.0.1", "::ffff:127.0.0.1", "::1"}
    assert {address.port for address in watch.listeners} >= {airflow_port, mlflow_port}
    assert home.password_file.stat().st_mode & 0o777 == 0o600
    assert [log for log in tmp_path.rglob("*.log") if password.encode() in log.read_bytes()] == []
