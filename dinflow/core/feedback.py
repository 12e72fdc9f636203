"""The service's log: JSON Lines under `feedback`, which the service appends to and the ingest reads."""

from pydantic import BaseModel

CLOCK_SKEW_MS = 60_000  # by which the site may log an impression before the service does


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


class Clicks(BaseModel):
    request: str
    time: int
    clicked: list[str]
