"""What the service takes and answers, with its limits."""

from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field

MAX_BODY_BYTES = 1 << 20
MAX_CANDIDATES = 5_000
MAX_TOP = 200
MAX_TEXT = 256

Id = Annotated[str, Field(max_length=MAX_TEXT, pattern=r"\S")]
Text = Annotated[str, Field(max_length=MAX_TEXT)]
Value = Text | float | None


class Message(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False, strict=True)


class RecommendRequest(Message):
    user_id: Id
    top: int = Field(10, ge=1, le=MAX_TOP)
    candidates: Annotated[list[Id], Field(max_length=MAX_CANDIDATES, fail_fast=True)] | None = Field(
        None, description="Left out, they are gathered from what is popular and what goes with the user's history."
    )
    context: dict[Text, Value] = Field({}, max_length=100, description="Columns of `events.context`.")
    candidate_features: dict[Text, Annotated[list[Value], Field(max_length=MAX_CANDIDATES, fail_fast=True)]] = Field(
        {},
        max_length=100,
        description="For a column of `items`, a value for each candidate, in place of the catalogue's.",
    )
    explain: bool = False
    record: bool = Field(True, description="False logs no impression and does not explore: for monitors and previews.")


class Reason(BaseModel):
    item_id: str
    weight: float


class Item(BaseModel):
    item_id: str
    score: float
    because: list[Reason] | None = Field(None, description="With `explain`: the past behaviours that weighed most.")


class Answer(BaseModel):
    request_id: str | None = Field(description="Left out with `record: false`.")
    version: int
    items: list[Item]


class Feedback(Message):
    request_id: Id
    clicked: list[Id] = Field(max_length=MAX_TOP, fail_fast=True)


class Receipt(BaseModel):
    recorded: int = Field(description="Clicks that had not been sent before.")


class Health(BaseModel):
    status: Literal["ok", "degraded"]
    model: str
    version: int
    age_days: float
    problems: list[str]


class Refusal(Exception):
    """A request that is well formed and cannot be met."""

    def __init__(self, status: int, message: str) -> None:
        super().__init__(message)
        self.status = status
