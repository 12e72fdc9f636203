"""Programs and isolation that the slow tests need of the machine. `.ci/prepare` installs the programs."""

import os
import secrets
import shutil
import socket
import subprocess
import time
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import psutil
import pytest

TOOLS = Path(__file__).parents[1] / ".tools" / "bin"


def lacking(what):
    """In CI a test must not pass by being skipped."""
    (pytest.fail if os.environ.get("DINFLOW_SKIP_NOTHING") else pytest.skip)(f"This needs {what}; see .ci/prepare.")


def program(name):
    folders = [*os.get_exec_path(), TOOLS, *sorted(Path("/usr/lib/postgresql").glob("*/bin"))]
    return shutil.which(name, path=os.pathsep.join(map(str, folders))) or lacking(name)


def free_ports():
    with socket.create_server(("127.0.0.1", 0)) as first, socket.create_server(("127.0.0.1", 0)) as second:
        return first.getsockname()[1], second.getsockname()[1]


def eventually(condition, seconds=120, pause=0.5):
    deadline = time.monotonic() + seconds
    while not (answer := condition()):
        assert time.monotonic() < deadline, "timed out"
        time.sleep(pause)
    return answer


def kill_tree(process):
    with suppress(psutil.NoSuchProcess):
        root = psutil.Process(process.pid)
        for member in [root, *root.children(recursive=True)]:
            with suppress(psutil.NoSuchProcess):
                member.kill()
    process.wait()


@contextmanager
def namespace():
    """The words that run a command with mounts of its own, on a network that has only loopback."""
    holder = [program("unshare"), "--net", "--mount", "sh", "-c", f"{program('ip')} link set lo up && echo && cat"]
    with subprocess.Popen(holder, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        if not process.stdout.readline():
            lacking("root, for a network namespace")
        yield [program("nsenter"), f"--target={process.pid}", "--net", "--mount"]


@contextmanager
def postgresql(port, user, script, inside=(), password=None):
    """A server on loopback that has run the script. Gives the user's password."""
    password, initdb = password or secrets.token_hex(8), Path(program("initdb")).resolve()
    # It refuses to run as root, and its own account cannot enter pytest's folders.
    owner = ["setpriv", "--reuid=postgres", "--regid=postgres", "--clear-groups"] if os.geteuid() == 0 else []
    with TemporaryDirectory() as folder:
        (secret := Path(folder, "password")).write_text(password)
        if owner:
            shutil.chown(folder, "postgres")
        create = [initdb, "-D", "data", "-U", user, "-A", "scram-sha-256", f"--pwfile={secret}", "--no-sync"]
        subprocess.run([*owner, *create], cwd=folder, check=True, capture_output=True)
        server = [
            initdb.with_name("postgres"),
            "-D",
            f"{folder}/data",
            "-p",
            str(port),
            "-h",
            "127.0.0.1",
            "-k",
            "",
            "-F",
        ]
        client = [*inside, initdb.with_name("psql"), "-h", "127.0.0.1", "-p", str(port), "-U", user, "postgres"]
        options = {"input": script.encode(), "env": os.environ | {"PGPASSWORD": password}, "capture_output": True}
        with subprocess.Popen([*inside, *owner, *server], stderr=subprocess.DEVNULL) as process:
            try:
                eventually(lambda: not subprocess.run([*client, "-v", "ON_ERROR_STOP=1"], **options).returncode, 30)
                yield password
            finally:
                process.send_signal(2)
