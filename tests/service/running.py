"""A real `dinflow serve` on loopback."""

import os
import subprocess
import sys
import time
from contextlib import contextmanager

import requests

from tests.machine import free_ports


class Service(requests.Session):
    def __init__(self, process, port):
        super().__init__()
        self.process, self.address, self.trust_env = process, f"http://127.0.0.1:{port}", False

    def request(self, method, path, **options):
        return super().request(method, self.address + path, timeout=60, **options)

    def call(self, path, **body):
        answer = self.post(path, json=body)
        assert answer.status_code == 200, answer.text
        return answer.json()

    def metric(self, name):
        return next(
            float(line.split()[1]) for line in self.get("/metrics").text.splitlines() if line.startswith(f"{name} ")
        )

    def until_health(self, condition, meanwhile=lambda: time.sleep(0.3)):
        deadline = time.monotonic() + 120
        while not condition(health := self.get("/health").json()):
            assert time.monotonic() < deadline, health
            meanwhile()
        return health


@contextmanager
def serving(config, *options, **environment):
    port = free_ports()[0]
    command = [sys.executable, "-m", "dinflow", "serve", f"--config={config}", f"--port={port}", *options]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=os.environ | environment) as process:
        try:
            assert "Ready" in process.stdout.readline()
            with Service(process, port) as service:
                yield service
        finally:
            process.kill()
