"""The versions of a project's ranker, or of its DRN, in MLflow. Importing this module does not import MLflow."""

import math
import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import date
from typing import TYPE_CHECKING, Literal

from pydantic import TypeAdapter, ValidationError

from dinflow.core.days import day_of
from dinflow.core.errors import InputError
from dinflow.core.fingerprint import fingerprint
from dinflow.lake.locks import lock
from dinflow.registry.store import Store
from dinflow.settings import Settings
from dinflow.settings.mlflow_address import store_exists

if TYPE_CHECKING:
    from mlflow.entities.model_registry import ModelVersion

Policy = Literal["ranker", "drn"]

MODEL_FORMAT = 1
CHAMPION = "champion"
CHALLENGER = "challenger"
EXTERNAL = "external"
CHECKPOINT = "checkpoint"
"""The artifact of a version's run from which a later one starts warm."""


@dataclass(frozen=True)
class Version:
    version: int
    run_id: str
    model: str
    day: date
    fingerprint: str
    data_fingerprint: str
    auc: float
    """On the gate's rows of its day."""
    validation_auc: float
    trained_until: int
    gate_from: int
    """Epoch milliseconds. It neither trained nor validated on rows from then on."""
    created: int = 0
    """Epoch milliseconds."""
    recipe: str = ""
    """A fingerprint of the settings that shape its weights."""
    parent: int | None = None
    """The version from which it started warm."""
    cold_day: date | None = None
    """The day on which its line of warm starts began."""

    until: int = 0
    """Of a DRN: epoch milliseconds. Its data ends there, which may be within its day."""
    format: int = MODEL_FORMAT
    forgettings: int = 0
    """How many lists of users the lake had forgotten when it was trained."""
    data_changed: int = 0
    """When the lake last found a change in its days, in epoch milliseconds."""
    exclusions: str = ""
    """Of a DRN: a fingerprint of the times before `until` that were excluded."""
    sample_settings: str = ""
    """A fingerprint of the settings that shape its labels and samples. Empty if that is not known."""
    validation_lists: float | None = None
    """The gate's measure of lists on its validation rows, if it takes signals."""

    @property
    def age_order(self) -> tuple[date, int]:
        return self.day, self.until

    @property
    def began(self) -> date:
        """The day of its own cold start, or of the one that it descends from."""
        return self.cold_day or self.day

    def require_known_format(self) -> None:
        if self.format > MODEL_FORMAT:
            raise InputError(
                f"The model of {self} has format {self.format}, and this dinflow reads up to {MODEL_FORMAT}. "
                "Upgrade dinflow."
            )

    def __str__(self) -> str:
        return f"version {self.version} ({self.model}, {self.day})"


def command(words: str, policy: Policy) -> str:
    """A command on that policy's registered model, as a user would type it."""
    return f"dinflow {words}" + ("" if policy == "ranker" else f" --policy {policy}")


_VERSION = TypeAdapter(Version)


def _sample_settings(settings: Settings) -> str:
    events = settings.events.model_dump(include={"label", "query", "history_only", "request", "anonymous"})
    return fingerprint(events, settings.sampled, settings.samples)


@contextmanager
def _sent_once() -> Iterator[None]:
    """Turn off MLflow's retries: a request that is sent again would create a second version."""
    name = "MLFLOW_HTTP_REQUEST_MAX_RETRIES"
    usual, os.environ[name] = os.environ[name], "0"
    try:
        yield
    finally:
        os.environ[name] = usual


class Registry(Store):
    """A policy's registered model, which is created if it is missing."""

    def __init__(self, settings: Settings, policy: Policy = "ranker") -> None:
        self.policy, self.name = policy, f"{settings.name}-{policy}"
        super().__init__(settings, settings.name)

    def versions(self) -> list[Version]:
        """Every version, oldest first."""
        found: list[Version] = []
        token = None
        while True:
            page = self.client.search_model_versions(f"name = '{self.name}'", page_token=token)
            found += map(self._read, page)
            if not (token := page.token):
                return sorted(found, key=lambda version: version.version)

    def find(self, model: str, day: date, fingerprint: str) -> Version | None:
        wanted = (model, day, fingerprint)
        return next((each for each in self.versions() if (each.model, each.day, each.fingerprint) == wanted), None)

    def alias(self, name: str) -> Version | None:
        number = self.client.get_registered_model(self.name).aliases.get(name)
        return None if number is None else self._read(self.client.get_model_version(self.name, str(number)))

    def champion(self) -> Version:
        """The version under `@champion`. Raises InputError if there is none."""
        if (champion := self.alias(CHAMPION)) is None:
            trains = "dinflow drn update" if self.policy == "drn" else "dinflow run"
            raise InputError(
                f"{self.name} has no champion. `{trains}` trains one, and `dinflow status` lists the versions."
            )
        return champion

    def uri(self, version: Version) -> str:
        """The URI from which to load a version."""
        version.require_known_format()
        return f"models:/{self.name}/{version.version}"

    def checkpoint_uri(self, version: Version) -> str:
        return f"{self.client.get_run(version.run_id).info.artifact_uri}/{CHECKPOINT}"

    def register(
        self,
        model_uri: str,
        *,
        run_id: str,
        model: str,
        day: date,
        fingerprint: str,
        data_fingerprint: str,
        auc: float,
        validation_auc: float,
        trained_until: int,
        gate_from: int,
        recipe: str = "",
        parent: Version | None = None,
        until: int = 0,
        forgettings: int = 0,
        data_changed: int = 0,
        exclusions: str = "",
        validation_lists: float | None = None,
    ) -> Version:
        """Add a version, or return the one that this model, day and fingerprint already have."""
        tags = {
            "model": model,
            "day": day.isoformat(),
            "fingerprint": fingerprint,
            "data_fingerprint": data_fingerprint,
            "auc": str(float(auc)),
            "validation_auc": str(float(validation_auc)),
            "trained_until": str(int(trained_until)),
            "gate_from": str(int(gate_from)),
            "recipe": recipe,
            "sample_settings": _sample_settings(self.settings),
            "format": str(MODEL_FORMAT),
            "forgettings": str(forgettings),
            "data_changed": str(data_changed),
        }
        if until:
            tags |= {"until": str(until), "exclusions": exclusions}
        if validation_lists is not None:
            tags["validation_lists"] = str(float(validation_lists))
        if parent:
            tags |= {"parent": str(parent.version), "cold_day": str(parent.began)}
        model_id = model_uri.removeprefix("models:/") if model_uri.startswith("models:/m-") else None
        with lock(self.settings, "versions"):
            if existing := self.find(model, day, fingerprint):
                return existing
            # One call, so that no reader and no crash ever meets a version without its tags.
            with _sent_once():
                created = self.client.create_model_version(self.name, model_uri, run_id, tags, model_id=model_id)
            return self._read(created)

    def close_abandoned_runs(self, model: str, day: date) -> None:
        """Mark killed trainings' runs as ended. The caller holds that training's lock."""
        query = f"tags.model = '{model}' and tags.day = '{day}' and attributes.status = 'RUNNING'"
        for run in self.client.search_runs([self.experiment_id], query):
            self.client.set_terminated(run.info.run_id, "KILLED")

    def _read(self, entry: ModelVersion) -> Version:
        number, run_id, created = int(entry.version), entry.run_id or "", entry.creation_timestamp
        try:
            return _VERSION.validate_python({**entry.tags, "version": number, "run_id": run_id, "created": created})
        except ValidationError:
            # Registered by hand. All that is known is that it saw nothing after it was created.
            day = day_of(created, self.settings.timezone)
            stated = entry.tags.get("format", "")
            times, format_ = (created, created, created), int(stated) if stated.isdecimal() else MODEL_FORMAT
            return Version(number, run_id, EXTERNAL, day, "", "", math.nan, math.nan, *times, format=format_)

    def _open_more(self) -> None:
        from mlflow.exceptions import MlflowException

        try:
            self.client.get_registered_model(self.name)
        except MlflowException as error:
            if error.error_code != "RESOURCE_DOES_NOT_EXIST":
                raise
            self.client.create_registered_model(
                self.name, description="Scores a request's candidates. Load the alias `@champion`."
            )


def existing_registries(settings: Settings) -> dict[Policy, Registry]:
    """Open the registered models that exist, without creating a store or an empty model for DRN."""
    if not store_exists(settings):
        return {}
    ranker = Registry(settings)
    has_drn = ranker.client.search_registered_models(f"name = '{settings.name}-drn'")
    return {"ranker": ranker, "drn": Registry(settings, "drn")} if has_drn else {"ranker": ranker}
