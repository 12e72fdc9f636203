"""Child processes that end, with all that they started, when their block does."""

import os
import signal
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NoReturn

import psutil

from dinflow.core.errors import DinflowError

STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
GRACE_SECONDS = 15


class Processes:
    def __init__(self, logs: Path) -> None:
        logs.mkdir(parents=True, exist_ok=True)
        self._logs = logs
        self._running: dict[str, subprocess.Popen[bytes]] = {}

    def log_of(self, name: str) -> Path:
        return self._logs / f"{name}.log"

    def start(
        self, name: str, module: list[str], environment: dict[str, str], *, pipe: bool = False
    ) -> subprocess.Popen[bytes]:
        """Run a Python module in a session of its own, which Ctrl-C in the terminal does not reach."""
        with self.log_of(name).open("wb") as log:
            self._running[name] = subprocess.Popen(
                [sys.executable, "-m", *module],
                env=environment,
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE if pipe else log,
                stderr=log,
                start_new_session=True,
            )
        return self._running[name]

    def finish(self, name: str) -> None:
        """Wait for a process that is meant to end."""
        if self._running[name].wait():
            self._report(name)
        del self._running[name]

    def check(self) -> None:
        """Fail if a process that is meant to go on has ended."""
        for name, process in self._running.items():
            if process.poll() is not None:
                self._report(name)

    def stop(self) -> None:
        for request in (signal.SIGTERM, signal.SIGKILL):
            for process in self._members():
                with suppress(psutil.NoSuchProcess):
                    process.send_signal(request)
            deadline = time.monotonic() + GRACE_SECONDS
            while self._members() and time.monotonic() < deadline:
                time.sleep(0.2)
        for child in self._running.values():
            child.wait()

    def _members(self) -> list[psutil.Process]:
        # By session, because tasks leave their parent's process group and may outlive their parent.
        sessions = {process.pid for process in self._running.values()}
        members = []
        for process in psutil.process_iter():
            with suppress(psutil.Error, OSError):
                if os.getsid(process.pid) in sessions and process.status() != psutil.STATUS_ZOMBIE:
                    members.append(process)
        return members

    def _report(self, name: str) -> NoReturn:
        raise DinflowError(f"{name} stopped with status {self._running[name].returncode}. See {self.log_of(name)}")


@contextmanager
def supervised(logs: Path) -> Iterator[Processes]:
    """Within the block, SIGTERM and a closed terminal raise KeyboardInterrupt as Ctrl-C does."""
    handlers = {number: signal.getsignal(number) for number in STOP_SIGNALS}
    processes = Processes(logs)
    try:
        for number, handler in handlers.items():
            under_nohup = number == signal.SIGHUP and handler == signal.SIG_IGN
            if not under_nohup:
                signal.signal(number, signal.default_int_handler)
        yield processes
    finally:
        # A second Ctrl-C must not leave half of the processes behind.
        for number in STOP_SIGNALS:
            signal.signal(number, signal.SIG_IGN)
        processes.stop()
        for number, handler in handlers.items():
            signal.signal(number, handler)
