"""A project's MLflow store. Importing this module does not import MLflow."""

import os
import shlex
from pathlib import Path
from typing import TYPE_CHECKING

from dinflow.core.errors import DinflowError, InputError
from dinflow.lake.locks import lock
from dinflow.registry.relocation import ARTIFACTS, adopt_own_store, artifacts_folder, local_path, other_home, relocate
from dinflow.registry.store_upgrade import upgrade_store
from dinflow.settings import Settings
from dinflow.settings.mlflow_address import is_server, point_mlflow_at, redact, run_page, sqlite_file, tracking_uri

if TYPE_CHECKING:
    from mlflow.entities import Experiment
    from sqlalchemy import Engine

MOVED_VARIABLE = "DINFLOW_MOVED_FROM"
HOME_TAG = "home_inodes"


class Store:
    """Opens the store and an experiment, creating what is missing, and points MLflow's fluent API at them."""

    def __init__(self, settings: Settings, experiment: str) -> None:
        uri = tracking_uri(settings)
        import mlflow

        self.settings = settings
        self.problem: str | None = None
        """Why this home may neither add files to the store nor remove any."""
        # Processes that create one SQLite store together break each other's migrations.
        with lock(settings, "store"):
            try:
                self.tracking_uri = point_mlflow_at(uri)
                if database := _database(uri):
                    upgrade_store(database, settings.home)
                self.client = mlflow.MlflowClient(self.tracking_uri)
                self.experiment_id = self._open_experiment(experiment)
                self._open_more()
                self._follow_home(database)
                mlflow.set_experiment(experiment_id=self.experiment_id)
            except InputError:
                raise
            except Exception as error:
                # Each database driver has its own exceptions, and any of them may quote the password.
                raise DinflowError(redact(f"Cannot open the MLflow store at {uri}: {error}")) from None

    def page_of(self, run_id: str) -> str | None:
        return run_page(self.tracking_uri, self.experiment_id, run_id)

    def require_own_files(self) -> None:
        if self.problem:
            raise InputError(self.problem)

    def _open_experiment(self, name: str) -> str:
        if experiment := self.client.get_experiment_by_name(name):
            return str(experiment.experiment_id)
        # A server chooses where artifacts go. A bare database would put them in the working directory.
        artifacts = None if is_server(self.tracking_uri) else artifacts_folder(self.settings.home).as_uri()
        return self.client.create_experiment(name, artifacts)

    def _open_more(self) -> None:
        """A hook for subclasses that create more under the store's lock."""

    def _follow_home(self, database: Engine | None) -> None:
        home, file = self.settings.home.resolve(), sqlite_file(self.tracking_uri)
        if database and file and file.resolve().is_relative_to(home):
            with database.connect() as connection:
                adopt_own_store(connection, home)
        else:
            self._follow_in_shared_store(database, self.client.get_experiment(self.experiment_id), home)

    def _follow_in_shared_store(self, database: Engine | None, experiment: Experiment, home: Path) -> None:
        """Relocate a shared store after a rename or on the user's word, since a copy looks just like a move."""
        recorded = local_path(experiment.artifact_location)
        if recorded is None or recorded.name != ARTIFACTS:
            return
        old, inodes = recorded.parent, " ".join(str(each.stat().st_ino) for each in (home, home / "locks"))
        known, stated = experiment.tags.get(HOME_TAG) == inodes, os.environ.get(MOVED_VARIABLE)
        if old.resolve() != home:
            if not (database and (known or (stated and Path(stated).resolve() == old.resolve()))):
                if other_home(recorded, home) or (database and not old.exists()):
                    self.problem = _belongs_elsewhere(self.settings, old, database is not None)
                return
            with database.connect() as connection:
                relocate(connection, recorded, home)
        if database and not known:
            self.client.set_experiment_tag(self.experiment_id, HOME_TAG, inodes)


def _database(uri: str) -> Engine | None:
    """Make an engine for the store's database. None for a server, which looks after its own."""
    from mlflow.store.db.db_types import DATABASE_ENGINES
    from sqlalchemy import NullPool, create_engine

    if file := sqlite_file(uri):
        file.parent.mkdir(parents=True, exist_ok=True)
    return create_engine(uri, poolclass=NullPool) if uri.startswith(tuple(DATABASE_ENGINES)) else None


def _belongs_elsewhere(settings: Settings, old: Path, can_follow: bool) -> str:
    move = f" If this home replaces that one, run once: {MOVED_VARIABLE}={shlex.quote(str(old))} dinflow status"
    return (
        f"The MLflow store keeps the files of {settings.name} in another home, {old}, so this one neither trains nor "
        f"removes versions. Give a copy its own `name` or its own store.{move if can_follow else ''}"
    )
