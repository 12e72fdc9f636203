"""Bring a store that an older MLflow made up to date, after a backup. MLflow itself would take none."""

import logging
import os
import shutil
import sqlite3
import subprocess
from contextlib import closing
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING

from dinflow.core.errors import InputError
from dinflow.settings.mlflow_address import redact, sqlite_file

if TYPE_CHECKING:
    from sqlalchemy import URL, Engine

log = logging.getLogger(__name__)


def upgrade_store(engine: Engine, home: Path) -> None:
    """Back up and migrate an older schema. The caller holds the store's lock."""
    from alembic.script import ScriptDirectory
    from mlflow.store.db.utils import _get_alembic_config, _get_schema_version, _upgrade_db

    found, migrations = _get_schema_version(engine), ScriptDirectory.from_config(_get_alembic_config(""))
    if found is None or found == migrations.get_current_head():
        return
    store, suffix = redact(engine.url.render_as_string()), f"{datetime.now():%Y%m%d-%H%M%S}.backup"
    if found not in {each.revision for each in migrations.walk_revisions()}:
        raise InputError(
            f"The store at {store} has the schema {found}, of a newer MLflow than this one. Upgrade MLflow."
        )
    if file := sqlite_file(engine.url.render_as_string()):
        _upgrade_sqlite(file, backup := file.with_name(f"{file.name}.{suffix}"))
    elif failure := _dump(engine.url, backup := home / f"mlflow.{suffix}"):
        raise InputError(
            f"The store at {store} has the schema of an older MLflow, and is not upgraded without a backup: "
            f"{failure}. Mend that, or back it up yourself and run: mlflow db upgrade {store}"
        )
    else:
        _upgrade_db(engine)
    log.warning("Upgraded the MLflow store at %s. Its backup is %s.", store, backup)


def _upgrade_sqlite(file: Path, backup: Path) -> None:
    """Migrate a draft and copy it back, because SQLite does not undo a migration that fails."""
    from mlflow.store.db.utils import _upgrade_db
    from sqlalchemy import URL, NullPool, create_engine

    draft = file.with_name(f"{file.name}.upgrading")
    try:
        _copy(file, draft)
        _upgrade_db(create_engine(URL.create("sqlite", database=str(draft)), poolclass=NullPool))
        _copy(file, backup)
        _copy(draft, file)
    finally:
        draft.unlink(missing_ok=True)


def _copy(source: Path, target: Path) -> None:
    """Copy a SQLite database in one transaction, whoever else has either file open."""
    if not target.exists():
        target.touch(source.stat().st_mode)
    with closing(sqlite3.connect(source)) as reader, closing(sqlite3.connect(target)) as writer:
        reader.backup(writer)


def _dump(url: URL, backup: Path) -> str | None:
    """Back up a PostgreSQL database. Returns the reason if that fails."""
    if url.get_backend_name() != "postgresql":
        return "dinflow can back up only SQLite and PostgreSQL"
    if not shutil.which("pg_dump"):
        return "pg_dump is not on the path"
    # Not in an argument, which every user of the machine could read.
    password = url.password or url.query.get("password")
    bare = url._replace(drivername="postgresql", password=None).difference_update_query(["password"])
    environment = os.environ | ({"PGPASSWORD": str(password)} if password else {})
    backup.touch(0o600)
    line = ["pg_dump", "--no-password", "--format=custom", f"--file={backup}", bare.render_as_string()]
    done = subprocess.run(line, env=environment, capture_output=True, text=True, check=False)
    if not done.returncode:
        return None
    backup.unlink()
    return " ".join(done.stderr.split()) or "pg_dump failed"
