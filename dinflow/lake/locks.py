"""Locks that end with the process that holds them."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext

from filelock import BaseFileLock, FileLock

from dinflow.core.errors import DinflowError
from dinflow.core.fingerprint import fingerprint
from dinflow.settings import Settings
from dinflow.settings.mlflow_address import URI_VARIABLE, redact

# The server frees the lock of a host that has vanished after a minute, and not after the system's two hours.
SESSION = {
    "tcp_keepalives_idle": 30,
    "tcp_keepalives_interval": 10,
    "tcp_keepalives_count": 3,
    "statement_timeout": 0,
    "lock_timeout": 0,
    "idle_session_timeout": 0,
}


@contextmanager
def lock(settings: Settings, purpose: str) -> Iterator[None]:
    """Hold a file lock, and if MLflow's store is PostgreSQL also an advisory lock, which spans hosts."""
    database = _database(settings)
    with file_lock(settings, purpose), _advisory(database, settings.name, purpose) if database else nullcontext():
        yield


def file_lock(settings: Settings, purpose: str) -> BaseFileLock:
    folder = settings.home / "locks"
    folder.mkdir(parents=True, exist_ok=True)
    return FileLock(folder / f"{purpose}.lock")


def _database(settings: Settings) -> str | None:
    named = re.sub(r"^postgresql\+\w+:", "postgresql:", os.environ.get(URI_VARIABLE, ""))
    return settings.databases.mlflow or (named if named.startswith("postgresql:") else None)


@contextmanager
def _advisory(database: str, project: str, purpose: str) -> Iterator[None]:
    import psycopg

    # Projects that share a database also share the creation of its tables.
    key = int(fingerprint(purpose, None if purpose == "store" else project), 16) >> 1
    try:
        connection = psycopg.connect(database, autocommit=True, connect_timeout=20)
        connection.execute(
            "select set_config(name, value, false) from unnest(%s::text[], %s::text[]) as wanted(name, value) "
            "join pg_settings using (name)",
            [list(SESSION), list(map(str, SESSION.values()))],
        )
        connection.execute("select pg_advisory_lock(%s)", [key])
    except psycopg.Error as error:
        raise DinflowError(redact(f"Cannot take a lock in {database}: {' '.join(str(error).split())}")) from None
    with connection:
        yield
