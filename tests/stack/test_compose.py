"""The Compose stack's commands, variables and health checks, run natively: no image is built.

All services share one network namespace, in which their names lead to loopback.
"""

import json
import os
import re
import secrets
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import pandas as pd
import pytest

from tests.cli.test_app import dinflow
from tests.machine import eventually, kill_tree, namespace, postgresql, program
from tests.pipeline.project import DAYS, write_project

DOCKER = Path(__file__).parents[2] / "docker"
ASK = """
import json, sys, requests
method, address, token, body = sys.argv[1:]
answer = requests.request(method, address, json=json.loads(body), headers={"Authorization": f"Bearer {token}"})
print(answer.text if answer.ok else "null")
"""

pytestmark = pytest.mark.slow


def compose_config(variables):
    command = [program("docker-compose"), "--file", DOCKER / "compose.yaml", "--env-file", os.devnull]
    return subprocess.run([*command, "config", "--format=json"], env=variables, capture_output=True, text=True)


@pytest.fixture
def services(tmp_path):
    variables = {name: secrets.token_hex(12) for name in ("POSTGRES_PASSWORD", "DINFLOW_TOKEN")}
    result = compose_config(variables | {"DINFLOW_PROJECT": str(tmp_path / "project")})
    assert (result.returncode, result.stderr) == (0, "")
    return json.loads(result.stdout)["services"]


def test_the_image_and_the_stack_are_safe_as_written(services):
    assert subprocess.run([program("hadolint"), DOCKER / "Dockerfile"]).returncode == 0
    assert re.findall(r"^USER (.*)", (DOCKER / "Dockerfile").read_text(), re.M) == ["1000"]
    assert {port["host_ip"] for service in services.values() for port in service.get("ports", [])} == {"127.0.0.1"}
    assert all(service["healthcheck"]["test"] for service in services.values())
    assert "docker/.env" in compose_config({}).stderr


class Stack:
    def __init__(self, services, folder, inside, cleanup):
        self.services, self.folder, self.inside, self._cleanup = services, folder, inside, cleanup
        self.token = ""

    def line(self, name, command, **more):
        """A volume becomes a folder of its name. Only the service's own variables reach it."""

        def placed(text):
            return re.sub(r"^/(data|artifacts)\b", rf"{self.folder}/\1", text)

        path = os.pathsep.join([str(Path(sys.executable).parent), *os.get_exec_path()])
        variables = {key: value for key, value in os.environ.items() if key in ("HOME", "JAVA_HOME", "PYTHONPATH")}
        variables |= {key: placed(value) for key, value in self.services[name]["environment"].items()}
        words = [*self.inside, f"--wd={self.folder / 'project'}", *map(placed, map(str, command))]
        return {"args": words, "env": variables | {"PATH": path, "PYTHONUNBUFFERED": "1"} | more}

    def start(self, name, **more):
        with (self.folder / f"{name}.log").open("a") as log:
            line = self.line(name, self.services[name]["command"], **more)
            process = subprocess.Popen(**line, stdout=log, stderr=log)
        self._cleanup.callback(kill_tree, process)
        return process

    def run(self, name, *command, **more):
        return subprocess.run(**self.line(name, command, **more), capture_output=True, text=True)

    def until_healthy(self, *names):
        for name in names:
            test = self.services[name]["healthcheck"]["test"][1:]
            eventually(lambda name=name, test=test: not self.run(name, *test).returncode, 300, 2)

    def ask(self, method, address, body=None, token=None):
        words = method, f"http://{address}", token or self.token, json.dumps(body)
        return json.loads(self.run("spark-master", "python", "-c", ASK, *words).stdout)

    def report(self, *arguments):
        result = self.run("airflow", "dinflow", *arguments, "--json")
        assert result.returncode == 0, result.stderr
        return json.loads(result.stdout)


@pytest.fixture
def stack(services, tmp_path):
    with ExitStack() as cleanup:
        inside = cleanup.enter_context(namespace())
        (tmp_path / "hosts").write_text(f"127.0.0.1 localhost {os.uname().nodename} {' '.join(services)}\n")
        subprocess.run([*inside, "mount", "--bind", tmp_path / "hosts", "/etc/hosts"], check=True)
        account, script = services["postgres"]["environment"], (DOCKER / "databases.sql").read_text()
        cleanup.enter_context(postgresql(5432, account["POSTGRES_USER"], script, inside, account["POSTGRES_PASSWORD"]))
        yield Stack(services, tmp_path, inside, cleanup)


def test_a_day_runs_on_the_cluster_as_it_does_locally_though_a_worker_is_lost(stack, tmp_path):
    config, day = write_project(tmp_path / "project"), str(DAYS[-1])
    conf = {"spark.executor.extraJavaOptions": "-XX:TieredStopAtLevel=1"}
    settings = config.read_text().replace("memory: 1g", f"memory: 1g, conf: {json.dumps(conf)}")
    lake = f"lake: {(tmp_path / 'data' / 'elsewhere').as_uri()}\n"
    config.write_text(settings + lake + "recommend: {daily: true}\nschedule: {retries: 0, lateness_hours: 999}\n")
    for name in ("mlflow", "spark-master"):
        stack.start(name)
    stack.until_healthy("spark-master")
    workers = {}
    for name in ("first", "second"):
        folder = tmp_path / name
        workers[folder] = stack.start("spark-worker", SPARK_WORKER_CORES="1", SPARK_WORKER_DIR=str(folder))
        stack.until_healthy("spark-worker")
    stack.until_healthy("mlflow")
    stack.start("airflow")
    stack.until_healthy("airflow")
    eventually(lambda: "Ready" in (tmp_path / "airflow.log").read_text(), 300)
    login = {
        "username": "admin",
        "password": json.loads((tmp_path / "data/airflow/passwords.json").read_text())["admin"],
    }
    stack.token = stack.ask("POST", "airflow:8080/auth/token", login)["access_token"]
    runs = "airflow:8080/api/v2/dags/shop_daily/dagRuns"
    assert stack.ask("POST", runs, {"dag_run_id": "one", "logical_date": None, "conf": {"day": day}})

    def has_worked(folder):
        return any("Finished task" in log.read_text() for log in folder.glob("*/*/stderr"))

    eventually(lambda: any((tmp_path / "data/elsewhere/events").glob("*")), 400, 0.1)
    kill_tree(workers[next(filter(has_worked, reversed(workers)))])
    eventually(lambda: stack.ask("GET", f"{runs}/one")["state"] in ("success", "failed"), 900, 4)
    tasks = stack.ask("GET", f"{runs}/one/taskInstances")["task_instances"]
    assert {task["task_id"]: (task["state"], task["try_number"]) for task in tasks} == dict.fromkeys(
        ["wait_for_data", "build", "train_din", "gate", "recommend"], ("success", 1)
    )
    build_log = json.dumps(stack.ask("GET", f"{runs}/one/taskInstances/build/logs/1"))
    assert "--master spark://spark-master:7077" in build_log
    assert "Lost executor" in build_log
    assert not list((tmp_path / "data").rglob("*.db"))

    stack.start("service")
    days = "--from", DAYS[0], "--day", day
    stack.report("export", "samples", *days, "--out", tmp_path / "cluster.parquet")
    local = write_project(tmp_path / "local")
    assert not dinflow("export", "samples", *days, "--out", tmp_path / "local.parquet", "--config", local).returncode
    pd.testing.assert_frame_equal(*(pd.read_parquet(tmp_path / f"{name}.parquet") for name in ("cluster", "local")))
    lists = tmp_path / "lists.parquet", tmp_path / "data" / "recommendations" / f"{day}.parquet"
    assert not stack.run(
        "airflow", "dinflow", "recommend", "--out", lists[0], DINFLOW__SPARK__MASTER="local[2]"
    ).returncode
    tables = (pd.read_parquet(file).sort_values(["user_id", "rank"], ignore_index=True) for file in lists)
    pd.testing.assert_frame_equal(*tables, atol=1e-5)

    stack.until_healthy("service")
    variables, request = stack.services["service"]["environment"], {"user_id": "user-0001", "top": 3}
    assert len(stack.ask("POST", "service:8000/recommend", request, variables["DINFLOW_TOKEN"])["items"]) == 3
    assert stack.ask("POST", "service:8000/recommend", request, "wrong") is None
    password = variables["PGPASSWORD"].encode()
    assert [path for path in tmp_path.rglob("*") if path.is_file() and password in path.read_bytes()] == []
