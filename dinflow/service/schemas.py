"""What the service takes and answers, with its limits."""

from typing import Annotated, Literal

from pydantic import AfterValidator, BaseModel, ConfigDict, Field

from dinflow.core.time_formats import EARLIEST_MS
from dinflow.lake.manifest import NEVER

MAX_BODY_BYTES = 1 << 20
MAX_CANDIDATES = 5_000
MAX_TOP = 200
MAX_TEXT = 256
MAX_EVENTS = 1_000


def _possible(time: int) -> int:
    if not EARLIEST_MS <= time < NEVER:
        raise ValueError("write epoch milliseconds, from 1990 on")
    return time


Id = Annotated[str, Field(max_length=MAX_TEXT, pattern=r"\S")]
Text = Annotated[str, Field(max_length=MAX_TEXT)]
Time = Annotated[int, AfterValidator(_possible)]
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
    time: Time | None = Field(None, description="With `record: false`: the clock, in place of the present.")
    record: bool = Field(True, description="False logs no impression and does not explore: for monitors and previews.")


class Reason(BaseModel):
    item_id: str
    weight: float


class Item(BaseModel):
    item_id: str
    score: float
    because: list[Reason] | None = Field(None, description="With `explain`: the past behaviours that weighed most.")


class Answer(BaseModel):
    request_id: str | None = Field(None, description="Left out with `record: false`.")
    version: int | None = Field(description="Null while there is no champion.")
    rule: str | None = Field(None, description="The simple rule that answered, while there is no champion.")
    items: list[Item]


class Event(Message):
    # As ids in files are, or a copy there would be another event.
    model_config = ConfigDict(str_strip_whitespace=True)

    user_id: Id
    item_id: Id
    time: Time = Field(description="Epoch milliseconds.")
    label: Literal[0, 1] | None = Field(None, description="1 taken, 0 passed over. Left out, it is a click.")
    request_id: Id | None = None


class EventBatch(Message):
    events: list[Event] = Field(max_length=MAX_EVENTS, fail_fast=True)


class Accepted(Message):
    accepted: int


class Feedback(Message):
    request_id: Id
    clicked: list[Id] = Field(max_length=MAX_TOP, fail_fast=True)


class Receipt(BaseModel):
    recorded: int = Field(description="Clicks that had not been sent before.")


class Health(BaseModel):
    status: Literal["ok", "degraded"]
    model: str
    version: int | None
    age_days: float | None
    problems: list[str]


class Refusal(Exception):
    """A request that is well formed and cannot be met."""

    def __init__(self, status: int, message: str) -> None:
        super().__init__(message)
        self.status = status
