"""The service's log: JSON Lines under `feedback`, which the service appends to and the ingest reads."""

import re

from pydantic import BaseModel

from dinflow.settings import Settings

CLOCK_SKEW_MS = 60_000  # by which the site may log an impression before the service does

# A column that is named for a click, or for no action at all.
_COLUMN = r"`?(?:(?:is|has|was|did|user|item)[_ -]?)?(?:click|clicks|clicked|clk|label|target|y)(?:[_ -]?flag)?`?"
_VALUE = r"""['"](?:click|clicked|clk)['"]"""
CLICK_LABELS = (
    rf"{_COLUMN}(?: ?(?:==? ?(?:1|true)|> ?0|>= ?1))?",
    rf"coalesce\(boolean\({_COLUMN}\), ?false\)",
    rf"[\w`]+ ?==? ?{_VALUE}",
    rf"[\w`]+ in ?\([^()]*{_VALUE}[^()]*\)",
)
NOT_CLICKS = (
    "`events.label` may mean something else than a click, so the service's feedback is kept but not learned from. "
    "If a click is a positive, set `events.label_is_click: true`."
)


def clicks_are_positives(settings: Settings) -> bool:
    """Whether the label means a click. If it may mean a purchase or a rating, the service's feedback is not one."""
    events = settings.events
    if events.label_is_click is not None:
        return events.label_is_click
    words = " ".join((events.label or "click").lower().split())
    return any(re.fullmatch(form, words) for form in CLICK_LABELS)


class Impression(BaseModel):
    request: str
    time: int
    user: str
    items: list[str]
    context: dict[str, str] = {}
    model: str = ""
    duel: str | None = None
    """Which of DRN's duels the list was part of."""
    explored: list[str] = []
    """The items that the duel's explorer gave."""


class PostedEvent(BaseModel):
    """One of the site's own events, from `POST /events`."""

    user: str
    item: str
    time: int
    label: int
    request: str | None = None


class ClickRecord(BaseModel):
    request: str
    time: int
    clicked: list[str]
