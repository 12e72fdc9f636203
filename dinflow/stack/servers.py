"""Start Airflow's components and an MLflow server on loopback, and watch them."""

import os
import socket
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import NoReturn

import requests

from dinflow.core.errors import DinflowError, InputError
from dinflow.core.java import java_environment
from dinflow.registry.versions import Registry
from dinflow.settings import Settings
from dinflow.settings.mlflow_address import is_server, redact, tracking_uri
from dinflow.stack.airflow_home import HOST, USER, AirflowHome
from dinflow.stack.processes import Processes

START_SECONDS = 600


@dataclass(frozen=True)
class Addresses:
    airflow: str
    mlflow: str


def serve(
    home: AirflowHome, host: str, airflow_port: int, mlflow_port: int, on_ready: Callable[[Addresses], None]
) -> NoReturn:
    """Run until KeyboardInterrupt, or until a server stops by itself. `host` is Airflow's: MLflow has no login."""
    store = tracking_uri(home.settings)
    own_mlflow = not is_server(store)
    _require_free(airflow_port, "--airflow-port")
    if own_mlflow:
        if mlflow_port == airflow_port:
            raise InputError(f"--airflow-port and --mlflow-port are both {mlflow_port}. Give each its own.")
        _require_free(mlflow_port, "--mlflow-port")
    # Said now, this is one line in the terminal and not a failed task tonight.
    java_environment()
    addresses = Addresses(
        airflow=f"http://{HOST}:{airflow_port}",
        mlflow=f"http://{HOST}:{mlflow_port}" if own_mlflow else redact(store),
    )
    with home.opened() as processes, requests.Session() as session:
        session.trust_env = False
        password = home.password()
        environment = _airflow_environment(home, host, airflow_port, mlflow_port)
        processes.start("airflow-api-server", ["airflow", "api-server"], environment)
        # The log server can only listen on every interface, and the API server reads the same files directly.
        processes.start("airflow-scheduler", ["airflow", "scheduler", "--skip-serve-logs"], environment)
        if own_mlflow:
            _start_mlflow(processes, home, mlflow_port)
            _await(processes, "mlflow", lambda: session.get(f"{addresses.mlflow}/health", timeout=10).ok)
        _await(processes, "airflow-api-server", lambda: _log_in(session, addresses.airflow, password))
        for pool, slots in _pools(home.settings).items():
            _await(processes, "airflow-api-server", partial(_add_pool, session, addresses.airflow, pool, slots))
        # Only now, or the DAGs would be shown with a warning of missing pools.
        processes.start("airflow-dag-processor", ["airflow", "dag-processor"], environment)
        dag = f"{addresses.airflow}/api/v2/dags/{home.dag_id}"
        _await(processes, "airflow-dag-processor", lambda: session.get(dag, timeout=10).ok)
        on_ready(addresses)
        while True:
            processes.check()
            time.sleep(1)


def _require_free(port: int, option: str) -> None:
    try:
        socket.create_server((HOST, port)).close()
    except OSError as error:
        cause = str(error.strerror).partition(" (")[0].lower()
        raise InputError(f"Cannot listen on port {port}: {cause}. Free it, or choose another with {option}.") from None


def _airflow_environment(home: AirflowHome, host: str, port: int, mlflow_port: int) -> dict[str, str]:
    return home.environment(mlflow_port) | {
        "AIRFLOW__API__HOST": host,
        "AIRFLOW__API__PORT": str(port),
        "AIRFLOW__API__BASE_URL": f"http://{HOST}:{port}",
        "AIRFLOW__CORE__EXECUTION_API_SERVER_URL": f"http://{HOST}:{port}/execution/",
    }


def _pools(settings: Settings) -> dict[str, int]:
    """Size the pools. One build runs at a time anyway, and a training keeps two to four cores busy."""
    return {settings.schedule.spark_pool: 1, settings.schedule.training_pool: 2 if (os.cpu_count() or 1) >= 8 else 1}


def _add_pool(session: requests.Session, airflow: str, name: str, slots: int) -> bool:
    """Create a pool. One that exists keeps the size that a user may have given it."""
    answer = session.post(f"{airflow}/api/v2/pools", json={"name": name, "slots": slots}, timeout=10)
    return answer.ok or answer.status_code == requests.codes.conflict


def _start_mlflow(processes: Processes, home: AirflowHome, port: int) -> None:
    # Opening the registry creates the store under its lock, so that the server races no task for that.
    store = Registry(home.settings).tracking_uri
    environment = home.environment() | {
        # Not an argument, which every user of the machine could read, password and all.
        "MLFLOW_BACKEND_STORE_URI": store,
        "MLFLOW_MODEL_CATALOG_URI": "",
        "MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false",
    }
    artifacts = ["--artifacts-destination", str(home.settings.home / "artifacts")]
    address = ["--host", HOST, "--port", str(port)]
    processes.start("mlflow", ["mlflow", "server", *address, "--workers", "1", *artifacts], environment)


def _log_in(session: requests.Session, airflow: str, password: str) -> bool:
    answer = session.post(f"{airflow}/auth/token", json={"username": USER, "password": password}, timeout=10)
    if answer.ok:
        session.headers["Authorization"] = f"Bearer {answer.json()['access_token']}"
    return answer.ok


def _await(processes: Processes, name: str, is_ready: Callable[[], bool]) -> None:
    deadline = time.monotonic() + START_SECONDS
    while time.monotonic() < deadline:
        processes.check()
        try:
            if is_ready():
                return
        except requests.ConnectionError, requests.Timeout:
            pass
        time.sleep(1)
    raise DinflowError(f"{name} was not ready after {START_SECONDS} seconds. See {processes.log_of(name)}")
