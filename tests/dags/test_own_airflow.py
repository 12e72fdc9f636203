"""A user's Airflow, in a Python that has none of dinflow's heavy libraries, with two projects."""

import email
import json
import os
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

import pytest
from aiosmtpd.controller import Controller

from tests.machine import free_ports
from tests.pipeline.project import DAYS, SETTINGS, report, write_project

HEAVY = ("tensorflow", "keras", "mlflow", "pyspark", "py4j", "pandas", "pyarrow", "numpy", "sklearn", "scipy")
DAG_FILE = """
# Airflow DAGs
from pathlib import Path

from airflow.sdk import BaseNotifier

from dinflow.dags.factory import project_dags


class Pager(BaseNotifier):
    def notify(self, context):
        Path({folder!r}, "paged").write_text(str(context["exception"]))


for name in ("shop", "blog"):
    project_dags(Path({folder!r}, name, "dinflow.yaml"), on_failure_callback=Pager())
"""


class Inbox(list):
    async def handle_DATA(self, server, session, envelope):
        self.append(email.message_from_bytes(envelope.content))
        return "250 OK"


@pytest.fixture
def light_python(tmp_path):
    venv.create(tmp_path / "venv", symlinks=True)
    packages = next((tmp_path / "venv").glob("lib/*/site-packages"))
    for entry in Path(sysconfig.get_path("purelib")).iterdir():
        if not entry.name.startswith(HEAVY):
            (packages / entry.name).symlink_to(entry)
    return tmp_path / "venv" / "bin" / "python"


@pytest.mark.slow
def test_one_short_file_runs_two_projects_from_dinflows_python_and_failures_are_told(tmp_path, light_python):
    assert subprocess.run([light_python, "-c", "import tensorflow"], capture_output=True).returncode == 1
    port, inbox = free_ports()[0], Inbox()
    schedule = f"schedule: {{python: {sys.executable}, retries: 0, email: [ml@example.org]}}\n"
    shop, blog = (write_project(tmp_path / name) for name in ("shop", "blog"))
    shop.write_text(SETTINGS + schedule + "training: {max_epochs: 2}\n")
    blog.write_text(SETTINGS.replace("shop", "blog").replace("events.csv", "<b>.csv") + schedule)
    (tmp_path / "airflow" / "dags").mkdir(parents=True)
    (tmp_path / "airflow" / "dags" / "rankers.py").write_text(DAG_FILE.format(folder=str(tmp_path)))
    plain = {"from_email": "airflow@example.org", "disable_ssl": True, "disable_tls": True}
    environment = {name: value for name, value in os.environ.items() if name != "MLFLOW_TRACKING_URI"} | {
        "AIRFLOW_HOME": str(tmp_path / "airflow"),
        "AIRFLOW__CORE__LOAD_EXAMPLES": "false",
        "AIRFLOW_CONN_SMTP_DEFAULT": json.dumps(
            {"conn_type": "smtp", "host": "127.0.0.1", "port": port, "extra": plain}
        ),
    }

    def airflow(*words):
        return subprocess.run([light_python, "-m", "airflow", *words], env=environment, capture_output=True, text=True)

    assert airflow("db", "migrate").returncode == 0
    server = Controller(inbox, hostname="127.0.0.1", port=port)
    server.start()
    try:
        good, bad = (
            airflow("dags", "test", f"{name}_daily", "-c", f'{{"day": "{DAYS[-1]}"}}') for name in ("shop", "blog")
        )
    finally:
        server.stop()
    assert (good.returncode, bad.returncode) == (0, 1), good.stdout[-3000:] + good.stderr[-3000:]
    assert report(shop, "status")["champion"]["day"] == str(DAYS[-1])
    assert "No file is at" in (tmp_path / "paged").read_text()
    (mail,) = inbox
    assert (mail["To"], "blog_daily" in mail["Subject"]) == ("ml@example.org", True)
    assert "&lt;b&gt;.csv. Put the data there" in mail.get_payload(0).get_payload(decode=True).decode()
