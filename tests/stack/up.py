"""A real `dinflow up`, watched."""

import json
import subprocess
import time
from contextlib import contextmanager, suppress

import psutil
import requests

from tests.machine import free_ports


class Up:
    """Remembers every process that it has started, and every address that they have listened on."""

    def __init__(self, process, config, ports):
        self.process, self.ports, self.processes, self.listeners = process, ports, set(), set()
        self.airflow, self.mlflow = (f"http://127.0.0.1:{port}" for port in ports)
        self.password_file = config.with_name(".dinflow") / "airflow" / "passwords.json"
        self.session = requests.Session()
        self.session.trust_env = False
        # SQLite answers 503 while another component holds its lock.
        retry = requests.adapters.Retry(5, status_forcelist=[503], allowed_methods=None, backoff_factor=1)
        self.session.mount("http://", requests.adapters.HTTPAdapter(max_retries=retry))

    @property
    def password(self):
        return json.loads(self.password_file.read_text())["admin"]

    def log_in(self):
        assert self.session.get(f"{self.airflow}/api/v2/dags").status_code == 401
        token = self.session.post(f"{self.airflow}/auth/token", json={"username": "admin", "password": self.password})
        self.session.headers["Authorization"] = f"Bearer {token.json()['access_token']}"

    def api(self, path, body=None):
        answer = self.session.request("POST" if body else "GET", f"{self.airflow}/api/v2/{path}", json=body)
        assert answer.ok, answer.text
        return answer.json()

    def until(self, condition, seconds=900):
        deadline = time.monotonic() + seconds
        while not (answer := condition()):
            assert self.process.poll() is None, "dinflow up stopped"
            assert time.monotonic() < deadline, "timed out"
            time.sleep(2)
            for process in psutil.Process(self.process.pid).children(recursive=True):
                self.processes.add(process)
                with suppress(psutil.Error):
                    self.listeners |= {each.laddr for each in process.net_connections() if each.status == "LISTEN"}
        return answer

    def survivors(self):
        alive = []
        for process in self.processes:
            with suppress(psutil.NoSuchProcess):
                if process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
                    alive.append(process)
        return alive


@contextmanager
def running_up(dinflow, config, **options):
    """`dinflow` is the words that start the command."""
    ports, output = free_ports(), config.with_name("up.log")
    command = [*dinflow, "up", f"--config={config}", f"--airflow-port={ports[0]}", f"--mlflow-port={ports[1]}"]
    with output.open("w") as log:
        up = Up(subprocess.Popen(command, stdout=log, stderr=log, **options), config, ports)
    try:
        up.until(lambda: "Ready" in output.read_text())
        up.log_in()
        yield up
    finally:
        up.session.close()
        up.process.terminate()
        up.process.wait(90)
