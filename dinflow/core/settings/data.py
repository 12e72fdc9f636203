"""Settings that say where the input is, how to read it and how to make samples of it."""

import codecs
import re
from typing import Literal, Self

from pydantic import Field, field_validator, model_validator

from dinflow.core.settings.section import Location, Section

Kind = Literal["category", "number"]

# Context columns keep their names in exported samples and in the model's signature, beside these.
RESERVED = {"user_id", "item_id", "time", "label", "candidates", "history_items", "history_times", "history_labels"}
CANDIDATE = "candidate_"
"""Before an item feature's name, it names the request's list that overrides the catalogue."""
SQL_WORDS = {"and", "or", "not", "in", "is", "null", "between", "like", "true", "false"}


class Table(Section):
    path: Location
    separator: str | None = Field(None, min_length=1)
    encoding: str = "utf-8"
    columns: list[str] | None = Field(None, min_length=1)

    @field_validator("encoding")
    @classmethod
    def _known_encoding(cls, encoding: str) -> str:
        try:
            return codecs.lookup(encoding).name
        except LookupError:
            raise ValueError(f"{encoding!r} is not an encoding; write a name such as utf-8 or cp1252") from None


class Events(Table):
    user: str
    item: str
    time: str
    label: str | None = None
    context: dict[str, Kind] = {}
    request: str | None = None
    max_rejected: float = Field(0.05, ge=0, le=1)
    anonymous: list[str] = []
    attribution_minutes: float = Field(30, gt=0, le=12 * 60)

    @property
    def attribution_ms(self) -> int:
        """How long after an impression a click on it counts."""
        return round(self.attribution_minutes * 60_000)

    @model_validator(mode="after")
    def _context_is_context(self) -> Self:
        code = re.sub(r"'[^']*'", "", self.label or "").lower()
        label_columns = set(re.findall(r"\b[^\W\d]\w*\b(?!\s*\()", code)) - SQL_WORDS
        given_away = label_columns <= {column.lower() for column in self.context}
        for column in self.context:
            if column == self.label or (given_away and column.lower() in label_columns):
                raise ValueError(f"`{column}` is the label, so a model must not see it; take it out of context")
            if column in RESERVED:
                raise ValueError(f"the model has an input of its own called `{column}`; take it out of context")
        return self


class Clicks(Table):
    request: str
    item: str
    time: str


class Users(Table):
    id: str
    features: dict[str, Kind] = {}


class Items(Users):
    category: str | None = None
    category_separator: str | None = Field(None, min_length=1)
    available: str | None = None


class Samples(Section):
    history: int = Field(50, ge=1, le=1000)
    passed_history: int = Field(50, ge=0, le=1000)
    negatives: int = Field(4, ge=1, le=50)
    negative_pool: int = Field(1_000, ge=1, le=1_000_000)
    repeats: bool = False
