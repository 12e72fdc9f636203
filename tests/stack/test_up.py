import socket
import subprocess
import sys

import pytest

from dinflow.stack.airflow_home import AirflowHome
from tests.machine import free_ports

DINFLOW = [sys.executable, "-m", "dinflow"]


@pytest.fixture(autouse=True)
def local_store(monkeypatch):
    monkeypatch.delenv("MLFLOW_TRACKING_URI", raising=False)


@pytest.fixture
def config(tmp_path):
    path = tmp_path / "dinflow.yaml"
    path.write_text("name: shop\nevents: {path: events.csv, user: user, item: item, time: time}\n")
    return path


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
