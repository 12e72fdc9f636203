"""The whole settings file."""

from datetime import date
from pathlib import Path
from typing import Annotated, Literal
from zoneinfo import available_timezones

from pydantic import AfterValidator, Field, ValidationInfo, field_validator

from dinflow.core.days import day_end, day_start
from dinflow.settings.data import CANDIDATE, Clicks, Events, Items, Kind, Samples, Users
from dinflow.settings.drn import DrnSettings
from dinflow.settings.learning import GateSettings, ModelName, TrainingSettings
from dinflow.settings.operation import Databases, Recommend, Retention, Schedule, Spark
from dinflow.settings.quality import Quality
from dinflow.settings.section import Location, Section, beside_settings


class Settings(Section):
    name: str = Field(pattern=r"^[A-Za-z0-9][A-Za-z0-9_-]*$", max_length=60)
    timezone: str = "UTC"
    home: Annotated[Path, AfterValidator(beside_settings)] = Field(Path(".dinflow"), validate_default=True)
    lake: Location | None = None
    events: Events
    clicks: Clicks | None = None
    items: Items | None = None
    users: Users | None = None
    samples: Samples = Samples()
    quality: Quality = Quality()
    models: list[ModelName] = Field(["din", "dien"], min_length=1)
    training: TrainingSettings = TrainingSettings()
    promotion: Literal["auto", "manual"] = "auto"
    gate: GateSettings = GateSettings()
    drn: DrnSettings = DrnSettings()
    recommend: Recommend = Recommend()
    schedule: Schedule = Schedule()
    spark: Spark = Spark()
    databases: Databases = Databases()
    retention: Retention = Retention()

    @field_validator("timezone")
    @classmethod
    def _known_zone(cls, zone: str) -> str:
        if zone != "UTC" and zone not in available_timezones():
            raise ValueError(f"{zone!r} is not a time zone; write a name such as Asia/Shanghai")
        return zone

    @field_validator("models")
    @classmethod
    def _once_each(cls, models: list[ModelName]) -> list[ModelName]:
        return list(dict.fromkeys(models))

    @field_validator("clicks")
    @classmethod
    def _joinable(cls, clicks: Clicks | None, info: ValidationInfo) -> Clicks | None:
        events = info.data.get("events")
        if clicks and events and (events.label or not events.request):
            raise ValueError("clicks label the events by request, so set `events.request` and leave `events.label` out")
        return clicks

    @field_validator("databases")
    @classmethod
    def _apart(cls, databases: Databases) -> Databases:
        if databases.airflow and databases.airflow == databases.mlflow:
            raise ValueError("Airflow and MLflow have tables of the same names, so give each a database of its own")
        return databases

    @property
    def day_lead(self) -> int:
        """Milliseconds by which days start early: with `clicks`, an impression counts when its window closes."""
        return self.events.attribution_ms if self.clicks else 0

    def start_of(self, day: date) -> int:
        """The earliest time that an event of the day can have."""
        return day_start(day, self.timezone) - self.day_lead

    def end_of(self, day: date) -> int:
        return day_end(day, self.timezone) - self.day_lead

    @property
    def excluded(self) -> list[tuple[int, int]]:
        """`quality.exclude` in epoch milliseconds, in order."""
        return sorted({period.milliseconds(self.timezone) for period in self.quality.exclude})

    def excluded_on(self, day: date) -> list[tuple[int, int]]:
        """The parts of the day that are excluded."""
        if not self.quality.exclude:
            return []
        first, end = self.start_of(day), self.end_of(day)
        return [(max(start, first), min(until, end)) for start, until in self.excluded if start < end and until > first]

    @property
    def lake_location(self) -> str:
        return (self.lake or str(self.home / "lake")).rstrip("/")

    @property
    def recommendations_folder(self) -> Path:
        return self.home / "recommendations"

    @property
    def feedback_folder(self) -> Path:
        return self.home / "feedback"

    @property
    def sampled(self) -> bool:
        """Whether the log holds positives only, so that negatives are sampled."""
        return self.events.label is None and self.clicks is None

    @property
    def candidate_columns(self) -> dict[str, Kind]:
        """The lists in which a request may describe its candidates."""
        if self.items is None:
            return {}
        category: dict[str, Kind] = {self.items.category: "category"} if self.items.category else {}
        return {CANDIDATE + name: kind for name, kind in (self.items.features | category).items()}

    @property
    def candidates(self) -> int:
        """How many a sample has at most: the logged item, and its sampled negatives."""
        return 1 + self.samples.negatives if self.sampled else 1
