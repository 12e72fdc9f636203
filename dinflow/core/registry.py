"""The versions of a project's ranker, or of its DRN, in MLflow. Importing this module does not import MLflow."""

import math
from dataclasses import dataclass
from datetime import date
from typing import TYPE_CHECKING, Literal

from pydantic import TypeAdapter, ValidationError

from dinflow.core.days import day_of
from dinflow.core.errors import InputError
from dinflow.core.locks import lock
from dinflow.core.settings import Settings
from dinflow.core.store import Store

if TYPE_CHECKING:
    from mlflow.entities.model_registry import ModelVersion

Policy = Literal["ranker", "drn"]

CHAMPION = "champion"
CHALLENGER = "challenger"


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

    @property
    def age_order(self) -> tuple[date, int]:
        return self.day, self.until

    @property
    def began(self) -> date:
        """The day of its own cold start, or of the one that it descends from."""
        return self.cold_day or self.day

    def __str__(self) -> str:
        return f"version {self.version} ({self.model}, {self.day})"


def command(words: str, policy: Policy) -> str:
    """A command on that policy's registered model, as a user would type it."""
    return f"dinflow {words}" + ("" if policy == "ranker" else f" --policy {policy}")


_VERSION = TypeAdapter(Version)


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
        """Raises InputError if there is none."""
        if (champion := self.alias(CHAMPION)) is None:
            trains = "dinflow drn update" if self.policy == "drn" else "dinflow run"
            raise InputError(
                f"{self.name} has no champion. `{trains}` trains one, and `dinflow status` lists the versions."
            )
        return champion

    def uri(self, version: Version | int) -> str:
        return f"models:/{self.name}/{version.version if isinstance(version, Version) else version}"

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
        }
        if until:
            tags["until"] = str(until)
        if parent:
            tags |= {"parent": str(parent.version), "cold_day": str(parent.began)}
        model_id = model_uri.removeprefix("models:/") if model_uri.startswith("models:/m-") else None
        with lock(self.settings, "versions"):
            if existing := self.find(model, day, fingerprint):
                return existing
            # One call, so that no reader and no crash ever meets a version without its tags.
            created = self.client.create_model_version(self.name, model_uri, run_id, tags, model_id=model_id)
            return self._read(created)

    def _read(self, entry: "ModelVersion") -> Version:
        number, run_id, created = int(entry.version), entry.run_id or "", entry.creation_timestamp
        try:
            return _VERSION.validate_python({**entry.tags, "version": number, "run_id": run_id, "created": created})
        except ValidationError:
            # Registered by hand. All that is known is that it saw nothing after it was created.
            day = day_of(created, self.settings.timezone)
            return Version(number, run_id, "external", day, "", "", math.nan, math.nan, created, created, created)

    def _open_more(self) -> None:
        from mlflow.exceptions import MlflowException

        try:
            self.client.get_registered_model(self.name)
        except MlflowException as error:
            if error.error_code != "RESOURCE_DOES_NOT_EXIST":
                raise
            self.client.create_registered_model(
                self.name, description="Scores a request's candidates. Load the alias @champion."
            )
