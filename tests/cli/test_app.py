"""The command line, as a process."""

import json
import os
import shlex
import subprocess
import sys
from http.server import BaseHTTPRequestHandler, HTTPServer
from threading import Thread

import pytest
from typer.main import get_command
from typer.testing import CliRunner

from dinflow.cli.app import COMMANDS, app
from tests.registry.store import EVENTS, add_version


def python(*arguments, cwd=None, **environment):
    command = [sys.executable, *map(str, arguments)]
    return subprocess.run(command, cwd=cwd, env=os.environ | environment, capture_output=True, text=True)


def dinflow(*arguments, **options):
    return python("-m", "dinflow", *arguments, **options)


@pytest.fixture
def project(tmp_path, monkeypatch):
    monkeypatch.delenv("MLFLOW_TRACKING_URI", raising=False)
    (tmp_path / "dinflow.yaml").write_text(f"name: shop\n{EVENTS}")
    return tmp_path


def test_help_lists_the_commands_and_imports_nothing_heavy():
    result = python("-X", "importtime", "-m", "dinflow", "--help")
    assert result.returncode == 0
    for command in ("demo", "check", "run", "up", "status", "promote", "rollback", "resume", "export"):
        assert f"\n  {command} " in result.stdout
    imported = {line.rpartition("|")[2].strip() for line in result.stderr.splitlines()}
    assert "typer" in imported
    assert not imported & {"airflow", "mlflow", "numpy", "pandas", "pyarrow", "pyspark", "tensorflow"}


def test_status_of_an_empty_project_creates_nothing(project):
    document = json.loads(dinflow("status", "--json", cwd=project).stdout)
    assert (document["champion"], document["versions"], document["days"], document["promotions"]) == (None, [], [], [])
    assert "No champion yet" in dinflow("status", cwd=project).stdout
    assert [path.name for path in project.iterdir()] == ["dinflow.yaml"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["status", "--json", "--config", "[/bold]:smile:.yaml"], "[/bold]:smile:.yaml"),
        (["run", "--day", "2024-02-30"], "YYYY-MM-DD"),
        (["run", "--day", "9999-12-31"], "check the year"),
        (["run", "--from", "2024-03-02", "--day", "2024-03-01"], "is after"),
        (["promote", "newest"], "VERSION"),
        (["promote", "1"], "no versions yet"),
        (["rollback"], "no versions yet"),
        (["rollback", "--reason", "x" * 501], "keep it to 500"),
    ],
)
def test_bad_input_exits_2_with_one_message(project, arguments, message):
    result = dinflow(*arguments, cwd=project)
    assert (result.returncode, result.stdout) == (2, "")
    assert message in result.stderr
    assert "Traceback" not in result.stderr
    assert not (project / ".dinflow").exists()


@pytest.mark.slow
def test_promote_roll_back_and_resume(config, registry):
    def report(*arguments):
        return json.loads(dinflow(*arguments, "--config", config, "--json").stdout)

    for day in (1, 2):
        assert report("promote", add_version(registry, day).version)["champion"]["version"] == day
    assert report("rollback", "--reason", "bad [/data]")["paused"]
    shown = dinflow("status", "--config", config, COLUMNS="200").stdout
    assert "Champion: version 1 (din, 2024-03-01), AUC 0.7000" in shown
    assert "\nAutomatic promotion is paused" in shown
    assert "bad [/data]" in shown
    assert not report("resume")["paused"]
    status = report("status")
    assert status["champion"].items() >= {"version": 1, "model": "din", "day": "2024-03-01", "auc": 0.7}.items()
    assert [version["version"] for version in status["versions"]] == [1, 2]
    assert [record["action"] for record in status["promotions"]] == ["promoted", "promoted", "rolled back", "resumed"]


def test_a_server_that_refuses_exits_1_and_its_password_is_sent_but_not_shown(project):
    credentials = []

    class Refusing(BaseHTTPRequestHandler):
        def do_GET(self):
            credentials.append(self.headers["Authorization"])
            self.send_error(401)

    with HTTPServer(("127.0.0.1", 0), Refusing) as server:
        Thread(target=server.serve_forever, daemon=True).start()
        result = dinflow("status", cwd=project, MLFLOW_TRACKING_URI=f"http://ann:s3cret@127.0.0.1:{server.server_port}")
        server.shutdown()
    assert (result.returncode, result.stdout) == (1, "")
    assert "Cannot open the MLflow store at http://ann:***@" in result.stderr
    assert "s3cret" not in result.stderr
    assert "Traceback" not in result.stderr
    assert set(credentials) == {"Basic YW5uOnMzY3JldA=="}


def test_the_engines_noise_goes_to_a_log_that_a_failure_points_to(tmp_path):
    script = """
import os, pathlib, sys
from dinflow.cli.options import console, emit_json
from dinflow.cli.quiet import quiet
try:
    with quiet(pathlib.Path("."), "run", as_json=True):
        print("python")
        console.print("progress")
        os.system("echo child >&2")
        1 / 0
except Exception as error:
    emit_json({"auc": float("nan"), "error": str(error)})
"""
    result, (log,) = python("-c", script, cwd=tmp_path), (tmp_path / "logs").iterdir()
    told = f"ZeroDivisionError: division by zero\nThe log is logs/{log.name}"
    assert (json.loads(result.stdout), result.stderr) == ({"auc": None, "error": told}, "progress\n")
    assert {"python", "child", "Traceback"} <= set(log.read_text().split())


@pytest.mark.parametrize("command", COMMANDS)
def test_each_help_has_an_example_that_parses(command):
    shown = CliRunner().invoke(app, [*command.split(), "--help"]).output
    example = shlex.split(shown.partition("Example:")[2])
    group = get_command(app)
    for word in command.split():
        group = group.commands[word]
    assert example[: 1 + len(command.split())] == ["dinflow", *command.split()]
    assert group.make_context(command, example[1 + len(command.split()) :]).params
