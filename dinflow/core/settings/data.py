"""Settings that say where the input is, how to read it and how to make samples of it."""

from typing import Literal

from pydantic import Field

from dinflow.core.settings.section import Location, Section

Kind = Literal["category", "number"]


class Table(Section):
    path: Location
    separator: str | None = Field(None, min_length=1)
    encoding: str = "utf-8"
    columns: list[str] | None = None


class Events(Table):
    user: str
    item: str
    time: str
    label: str | None = None
    context: dict[str, Kind] = {}
    request: str | None = None
    max_rejected: float = Field(0.05, ge=0, le=1)


class Users(Table):
    id: str
    features: dict[str, Kind] = {}


class Items(Users):
    category: str | None = None
    category_separator: str | None = Field(None, min_length=1)


class Samples(Section):
    history: int = Field(50, ge=1, le=1000)
    passed_history: int = Field(50, ge=0, le=1000)
    negatives: int = Field(4, ge=1, le=50)
    negative_pool: int = Field(10_000, ge=1, le=1_000_000)
    repeats: bool = False
