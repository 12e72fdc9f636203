"""Settings that say where the input is, how to read it and how to make samples of it."""

import codecs
import re
from typing import Literal, Self

from pydantic import Field, field_validator, model_validator

from dinflow.core.time_formats import spark_pattern
from dinflow.settings.section import Location, Section

Kind = Literal["category", "number"]

# Context columns keep their names in exported samples and in the model's signature, beside these.
RESERVED = {"user_id", "item_id", "time", "label", "candidates", "history_items", "history_times", "history_labels"}
CANDIDATE = "candidate_"
"""Before an item feature's name, it names the request's list that overrides the catalogue."""
SQL_WORDS = {"and", "or", "not", "in", "is", "null", "between", "like", "true", "false"}
Stated = Literal["csv", "parquet", "jsonl", "delta"]


class Table(Section):
    path: Location
    format: Stated | None = None
    separator: str | None = Field(None, min_length=1)
    quote_escape: Literal["doubled", "backslash"] | None = None
    encoding: str = "utf-8"
    columns: list[str] | None = Field(None, min_length=1)
    query: str | None = Field(None, min_length=1)
    float_ids: Literal["whole", "text"] | None = None

    @property
    def is_wide_text(self) -> bool:
        """Whether it is UTF-16 or UTF-32, which Spark cannot split into lines before decoding."""
        return self.encoding.startswith(("utf-16", "utf-32"))

    @field_validator("separator")
    @classmethod
    def _as_meant(cls, separator: str | None) -> str | None:
        if separator and set(separator) & set('"\r\n'):
            raise ValueError("a quote or a line break cannot separate columns")
        # YAML reads \t as a tab only between double quotes.
        return "\t" if separator in ("\\t", "tab") else separator

    @field_validator("encoding")
    @classmethod
    def _known_encoding(cls, encoding: str) -> str:
        try:
            "".encode(encoding)
            return codecs.lookup(encoding).name
        except LookupError:
            raise ValueError(f"{encoding!r} is not an encoding; write a name such as utf-8 or cp1252") from None


class Timed(Table):
    item: str
    time: str
    time_format: str | None = None

    @field_validator("time_format")
    @classmethod
    def _translatable(cls, time_format: str | None) -> str | None:
        if time_format is not None:
            spark_pattern(time_format)
        return time_format


class Events(Timed):
    user: str
    label: str | None = None
    label_is_click: bool | None = None
    history_only: str | None = None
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
        if self.history_only and not self.label:
            raise ValueError("`history_only` needs `label`")
        code = re.sub(r"'[^']*'", "", self.label or "").lower()
        label_columns = set(re.findall(r"\b[^\W\d]\w*\b(?!\s*\()", code)) - SQL_WORDS
        given_away = label_columns <= {column.lower() for column in self.context}
        for column in self.context:
            if column == self.label or (given_away and column.lower() in label_columns):
                raise ValueError(f"`{column}` is the label, so a model must not see it; take it out of context")
            if column in RESERVED:
                raise ValueError(f"the model has an input of its own called `{column}`; take it out of context")
        return self


class Clicks(Timed):
    request: str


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
