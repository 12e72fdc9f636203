"""Locks between hosts, which have no folder in common, and after the death of a holder."""

import subprocess
import sys

import pytest
from filelock import Timeout

from dinflow.core.errors import DinflowError
from dinflow.lake.locks import file_lock, lock
from dinflow.registry.promotions import promotions
from dinflow.registry.versions import Registry
from dinflow.settings import load_settings
from tests.machine import free_ports, postgresql
from tests.registry.store import EVENTS, add_version

HOLD = """
import pathlib, sys
from dinflow.lake.locks import lock
from dinflow.settings import load_settings
with lock(load_settings(pathlib.Path(sys.argv[1])), "promotions"):
    print("held", flush=True)
    sys.stdin.read()
"""
PROMOTE = """
import pathlib, sys
from dinflow.registry.promotions import promotions
from dinflow.registry.versions import Registry
from dinflow.settings import load_settings
registry = Registry(load_settings(pathlib.Path(sys.argv[1])))
print("ready", flush=True)
for number in sys.argv[2:] * 10:
    with promotions(registry) as state:
        state.promote(int(number))
"""


def host(folder, more=""):
    folder.mkdir()
    (folder / "dinflow.yaml").write_text(f"name: shop\n{EVENTS}{more}")
    return folder / "dinflow.yaml"


def started(script, *arguments):
    line = [sys.executable, "-c", script, *arguments]
    process = subprocess.Popen(line, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
    assert process.stdout.readline()
    return process


@pytest.mark.slow
def test_promotions_on_three_hosts_wait_for_a_holder_until_it_is_killed_and_then_take_turns(tmp_path, monkeypatch):
    port = free_ports()[0]
    database = f"databases: {{mlflow: 'postgresql://shop@127.0.0.1:{port}/mlflow'}}"
    first, second, third = (host(tmp_path / name, database) for name in "abc")
    monkeypatch.delenv("MLFLOW_TRACKING_URI", raising=False)
    monkeypatch.setenv("MLFLOW_EXPERIMENT_ID", "0")
    with postgresql(port, "shop", "create database mlflow;") as password:
        monkeypatch.setenv("PGPASSWORD", password)
        registry = Registry(load_settings(first))
        for day in range(1, 5):
            add_version(registry, day)
        with started(HOLD, first) as holder, started(PROMOTE, second, "1", "2") as one:
            with started(PROMOTE, third, "3", "4") as other:
                with pytest.raises(subprocess.TimeoutExpired):
                    one.wait(2)
                assert registry.alias("champion") is None
                holder.kill()
                assert other.wait(120) == 0
            assert one.wait(120) == 0
        with promotions(registry) as state:
            assert [record.action for record in state.records] == ["promoted"] * 40


def test_a_file_lock_keeps_others_out_until_its_holder_is_killed(tmp_path):
    config = host(tmp_path / "a")
    other = file_lock(load_settings(config), "promotions")
    with started(HOLD, config) as holder:
        with pytest.raises(Timeout):
            other.acquire(blocking=False)
        holder.kill()
    with other.acquire(blocking=False):
        assert other.is_locked


def test_a_database_that_is_down_is_named_without_its_password(tmp_path):
    database = f"databases: {{mlflow: 'postgresql://shop:s3cret@127.0.0.1:{free_ports()[0]}/mlflow'}}"
    settings = load_settings(host(tmp_path / "a", database))
    with pytest.raises(DinflowError, match=r"Cannot take a lock in postgresql://shop:\*\*\*@"), lock(settings, "lake"):
        pass
