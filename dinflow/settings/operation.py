"""Settings that say when and where the steps run."""

from typing import Annotated

from pydantic import AfterValidator, Field, PositiveInt

from dinflow.settings.section import Location, Section


class Schedule(Section):
    marker: Location | None = None
    lateness_hours: float = Field(default=2, ge=0, le=24 * 365)
    retries: int = Field(default=2, ge=0)
    timeout_hours: float = Field(default=6, gt=0, le=24 * 365)
    stale_days: float = Field(default=3, gt=0, le=36_500)
    email: list[Annotated[str, Field(pattern=r"^[^\s@{}]+@[^\s@{}]+$")]] = []
    python: Location | None = None
    spark_pool: str = "dinflow_spark"
    training_pool: str = "dinflow_training"


class Recommend(Section):
    daily: bool = False
    top: int = Field(default=10, ge=1, le=1000)
    candidates: int = Field(default=250, ge=1, le=5000)
    active_days: int = Field(default=30, ge=1, le=36_500)
    exclude_taken: bool = True


class Spark(Section):
    master: str = "local[*]"
    connection: str | None = None
    memory: str = Field(default="4g", pattern=r"^\d+[mg]$")
    conf: dict[str, str] = {}


def _postgresql(uri: str) -> str:
    scheme, _, rest = uri.partition("://")
    if scheme not in ("postgresql", "postgres") or not rest:
        raise ValueError("write it as postgresql://USER@HOST/DATABASE")
    return f"postgresql://{rest}"


class Databases(Section):
    airflow: Annotated[str, AfterValidator(_postgresql)] | None = None
    mlflow: Annotated[str, AfterValidator(_postgresql)] | None = None


class Retention(Section):
    days: int | None = Field(default=None, ge=1, le=36_500)
    versions: PositiveInt | None = None

    @property
    def is_set(self) -> bool:
        return bool(self.days or self.versions)
