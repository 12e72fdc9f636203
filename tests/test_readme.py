"""The README's commands, as written, from a wheel in a new virtual environment outside the checkout."""

import json
import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import requests

from dinflow.simulator.demo_project import DEMO_DAYS
from dinflow.simulator.impressions import simulate_log
from tests.machine import free_ports
from tests.stack.up import running_up

pytestmark = pytest.mark.slow

ROOT = Path(__file__).parents[1]
README = (ROOT / "README.md").read_text()
COMMANDS = [shlex.split(line, comments=True) for line in re.findall(r"^dinflow .*#.*", README, re.M)]


@pytest.fixture(scope="module")
def environment(tmp_path_factory):
    folder = tmp_path_factory.mktemp("installed")
    tracked = ["README.md", "pyproject.toml", "dags", "dinflow", "jobs", "training"]
    (folder / "source").mkdir()
    subprocess.run(["cp", "-a", *tracked, folder / "source"], cwd=ROOT, check=True)
    subprocess.run([sys.executable, "-m", "venv", folder / "venv"], check=True)
    variables = {name: value for name, value in os.environ.items() if not name.startswith(("PYTHONPATH", "MLFLOW_"))}
    # Installed without bytecode, so each of many processes would compile TensorFlow's source again.
    variables["PYTHONDONTWRITEBYTECODE"] = ""
    variables["PATH"] = os.pathsep.join([str(folder / "venv" / "bin"), *os.get_exec_path()])
    pip = {"cwd": folder, "env": variables, "check": True}
    subprocess.run(["pip", "wheel", "--quiet", "--no-deps", "./source"], **pip)
    # The lock only chooses versions: what gets installed is what the wheel asks for.
    lock = ["--constraint", ROOT / "requirements.txt"]
    subprocess.run(["pip", "install", "--quiet", "--no-compile", *lock, next(folder.glob("*.whl"))], **pip)
    shutil.rmtree(folder / "source")
    yield variables
    shutil.rmtree(folder)


def run(command, folder, environment):
    result = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    return result


def test_the_demo_trains_both_models_on_three_days_and_up_shows_its_runs(environment, tmp_path):
    assert COMMANDS[0] == ["dinflow", "demo"]
    assert ["dinflow", "up"] in COMMANDS
    output = run(COMMANDS[0], tmp_path, environment).stdout
    assert "simulated" in output
    assert "up --config demo/dinflow.yaml" in output
    status = json.loads(run(["dinflow", "status", "--json"], tmp_path / "demo", environment).stdout)
    trained = sorted((version["day"], version["model"]) for version in status["versions"])
    assert trained == [(str(day), model) for day in DEMO_DAYS for model in ("dien", "din")]
    assert status["champion"]["auc"] > 0.65
    assert status["drn"]["champion"]["day"] == str(DEMO_DAYS[-1])
    with running_up(["dinflow"], tmp_path / "demo" / "dinflow.yaml", env=environment, cwd=tmp_path) as up:
        assert up.api("dags/demo_daily/dagRuns?state=success")["total_entries"] == len(DEMO_DAYS)


def test_a_newcomers_log_reaches_a_champion_that_serves(environment, tmp_path):
    (folder := tmp_path / "shop").mkdir()
    log = simulate_log(DEMO_DAYS[0], 5, users=250, items=100).events
    log.to_csv(folder / "clicks.csv", index=False, sep=";")
    steps = [command for command in COMMANDS if command[1] not in ("demo", "up", "serve")]
    results = {command[1]: run(command, folder, environment) for command in steps}
    assert "label: clicked" in results["init"].stdout
    assert log["user_id"][0] in results["check"].stdout
    assert "Champion: version" in results["run"].stdout
    assert [line for line in results["run"].stderr.splitlines() if not line.startswith("2025-03-10  ")] == []
    assert "for 250 users" in results["recommend"].stdout
    script = re.search(r"```python\n(.*?)```", README, re.S)[1]
    scores = json.loads(run(["python", "-c", script], folder, environment).stdout)
    assert [0 < score < 1 for score in scores] == [True, True]

    port = free_ports()[0]
    serve = [*next(command for command in COMMANDS if command[1] == "serve"), f"--port={port}"]
    with subprocess.Popen(serve, cwd=folder, env=environment, stdout=subprocess.PIPE, text=True) as service:
        try:
            assert "Ready" in service.stdout.readline()
            with requests.Session() as session:
                session.trust_env = False
                assert session.post(f"http://127.0.0.1:{port}/recommend", json={"user_id": "user-0001"}).json()["items"]
        finally:
            service.kill()
