"""Settings that overrule the check for bad days."""

from datetime import date, datetime, time, timedelta
from typing import Self
from zoneinfo import ZoneInfo

from pydantic import Field, field_validator, model_validator

from dinflow.settings.section import Section


class Period(Section):
    """A span of time, without `until` itself. A time with no offset is in the project's zone."""

    start: datetime = Field(alias="from")
    until: datetime

    @model_validator(mode="before")
    @classmethod
    def _whole_day(cls, given: object) -> object:
        if isinstance(given, str):
            given = date.fromisoformat(given)
        if type(given) is date:
            start = datetime.combine(given, time())
            return {"from": start, "until": start + timedelta(days=1)}
        return given

    @field_validator("start", "until")
    @classmethod
    def _possible(cls, moment: datetime) -> datetime:
        if not 1970 < moment.year < 2100:
            raise ValueError("write a time from 1971 to 2099")
        return moment

    @model_validator(mode="after")
    def _forwards(self) -> Self:
        if (self.start.tzinfo is None) != (self.until.tzinfo is None):
            raise ValueError("give both times an offset, or neither")
        if self.start >= self.until:
            raise ValueError("`until` must be later than `from`; for one whole day, write just the day")
        return self

    def milliseconds(self, zone: str) -> tuple[int, int]:
        start, until = (
            each if each.tzinfo else each.replace(tzinfo=ZoneInfo(zone)) for each in (self.start, self.until)
        )
        return round(start.timestamp() * 1000), round(until.timestamp() * 1000)


class Quality(Section):
    accept: list[date] = []
    exclude: list[Period] = Field(default=[], max_length=200)
