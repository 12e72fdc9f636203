"""A project's MLflow store. Importing this module does not import MLflow."""

from dinflow.core.errors import DinflowError
from dinflow.core.locks import lock
from dinflow.core.settings import Settings
from dinflow.core.tracking import is_server, point_mlflow_at, redact, run_page, tracking_uri


class Store:
    """Opens the store and an experiment, creating what is missing, and points MLflow's fluent API at them."""

    def __init__(self, settings: Settings, experiment: str) -> None:
        import mlflow

        self.settings = settings
        uri = tracking_uri(settings)
        # Processes that create one SQLite store together break each other's migrations.
        with lock(settings, "store"):
            try:
                self.tracking_uri = point_mlflow_at(uri)
                self.client = mlflow.MlflowClient(self.tracking_uri)
                self.experiment_id = self._open_experiment(experiment)
                self._open_more()
                mlflow.set_experiment(experiment_id=self.experiment_id)
            except Exception as error:
                # Each database driver has its own exceptions, and any of them may quote the password.
                raise DinflowError(redact(f"Cannot open the MLflow store at {uri}: {error}")) from None

    def page_of(self, run_id: str) -> str | None:
        return run_page(self.tracking_uri, self.experiment_id, run_id)

    def _open_experiment(self, name: str) -> str:
        if experiment := self.client.get_experiment_by_name(name):
            return str(experiment.experiment_id)
        # A server chooses where artifacts go. A bare database would put them in the working directory.
        artifacts = None if is_server(self.tracking_uri) else (self.settings.home / "artifacts").as_uri()
        return self.client.create_experiment(name, artifacts)

    def _open_more(self) -> None:
        """For what else must be created under the lock."""
