"""The project's own Airflow: its folder, its environment and its password."""

import json
import os
import re
import secrets
import sysconfig
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import Timeout

from dinflow import dags
from dinflow.core.errors import DinflowError
from dinflow.lake.locks import file_lock
from dinflow.settings import Settings, load_settings
from dinflow.settings.mlflow_address import PAGE_VARIABLE, is_server, tracking_uri
from dinflow.stack.processes import Processes, supervised

HOST = "127.0.0.1"
USER = "admin"
MLFLOW_PORT = 5000
OTHER_AIRFLOWS = re.compile("AIRFLOW_(?!CONN_)")
FOLDER_IN_OPTIONS = re.compile(r"^plugins_folder = (.*/airflow)/plugins$", re.MULTILINE)


class AirflowHome:
    def __init__(self, config: Path) -> None:
        self.config = config.resolve()
        self.settings: Settings = load_settings(config)
        self.folder = self.settings.home / "airflow"
        self.password_file = self.folder / "passwords.json"
        self.dag_id = f"{self.settings.name}_daily"

    @contextmanager
    def opened(self) -> Iterator[Processes]:
        """Take sole use of this Airflow, bring its database up to date, and supervise what is started on it."""
        try:
            held = file_lock(self.settings, "airflow").acquire(blocking=False)
        except Timeout:
            raise DinflowError(
                f"Another `dinflow up` or `dinflow demo` is using {self.folder}. Stop it first."
            ) from None
        with held, supervised(self.settings.home / "logs") as processes:
            # Airflow keeps its signing keys in here.
            self.folder.mkdir(mode=0o700, exist_ok=True)
            self._follow_move()
            processes.start("airflow-migrate", ["airflow", "db", "migrate"], self.environment())
            processes.finish("airflow-migrate")
            yield processes

    def _follow_move(self) -> None:
        """Point Airflow's options at this home, or a copy would use the original's database and logs."""
        options = self.folder / "airflow.cfg"
        text = options.read_text("utf-8") if options.exists() else ""
        if (old := FOLDER_IN_OPTIONS.search(text)) and old[1] != str(self.folder):
            options.write_text(text.replace(f"{old[1]}/", f"{self.folder}/"), "utf-8")

    def password(self) -> str:
        """The admin's password, made on first use: Airflow would print one of its own in its log."""
        if not self.password_file.exists():
            self.password_file.touch(mode=0o600)
            self.password_file.write_text(json.dumps({USER: secrets.token_urlsafe(18)}) + "\n")
        try:
            return str(json.loads(self.password_file.read_bytes())[USER])
        except ValueError, KeyError, TypeError:
            raise DinflowError(f"{self.password_file} has no password for {USER}. Delete it for a new one.") from None

    def environment(self, mlflow_port: int = MLFLOW_PORT) -> dict[str, str]:
        # Variables meant for another Airflow would have this one migrate that one's database.
        inherited = {key: value for key, value in os.environ.items() if not OTHER_AIRFLOWS.match(key)}
        unproxied = ",".join(filter(None, [os.environ.get("no_proxy") or os.environ.get("NO_PROXY"), HOST]))
        if database := self.settings.databases.airflow:
            inherited["AIRFLOW__DATABASE__SQL_ALCHEMY_CONN"] = database.replace(":", "+psycopg:", 1)
        if not is_server(tracking_uri(self.settings)):
            inherited.setdefault(PAGE_VARIABLE, f"http://{HOST}:{mlflow_port}")
        return inherited | {
            "PATH": os.pathsep.join([sysconfig.get_path("scripts"), os.environ.get("PATH", os.defpath)]),
            "no_proxy": unproxied,
            "NO_PROXY": unproxied,
            "DINFLOW_CONFIG": str(self.config),
            "MLFLOW_DISABLE_TELEMETRY": "true",
            "AIRFLOW_HOME": str(self.folder),
            "AIRFLOW__API__HOST": HOST,
            "AIRFLOW__CORE__DAGS_FOLDER": str(Path(dags.__file__).resolve().parent),
            "AIRFLOW__CORE__DAGS_ARE_PAUSED_AT_CREATION": "false",
            "AIRFLOW__CORE__LOAD_EXAMPLES": "false",
            "AIRFLOW__CORE__PARALLELISM": "4",
            "AIRFLOW__CORE__SIMPLE_AUTH_MANAGER_USERS": f"{USER}:admin",
            "AIRFLOW__CORE__SIMPLE_AUTH_MANAGER_PASSWORDS_FILE": str(self.password_file),
            "AIRFLOW__DAG_PROCESSOR__PARSING_PROCESSES": "1",
        }
