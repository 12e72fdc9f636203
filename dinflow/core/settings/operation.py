"""Settings that say when and where the steps run."""

from pydantic import Field

from dinflow.core.settings.section import Location, Section


class Schedule(Section):
    marker: Location | None = None
    lateness_hours: float = Field(default=2, ge=0, le=24 * 365)
    retries: int = Field(default=2, ge=0)
    timeout_hours: float = Field(default=6, gt=0, le=24 * 365)


class Recommend(Section):
    daily: bool = False
    top: int = Field(default=10, ge=1, le=1000)
    candidates: int = Field(default=250, ge=1, le=5000)
    active_days: int = Field(default=30, ge=1, le=36_500)
    exclude_taken: bool = True


class Spark(Section):
    master: str = "local[*]"
    memory: str = Field(default="4g", pattern=r"^\d+[mg]$")
    conf: dict[str, str] = {}
