"""Local days as spans of epoch milliseconds."""

from datetime import date, datetime, time, timedelta
from time import time_ns
from zoneinfo import ZoneInfo

from dinflow.core.errors import InputError

HOUR_MS = 3_600_000
DAY_MS = 24 * HOUR_MS


def now_ms() -> int:
    return time_ns() // 1_000_000


def day_start(day: date, zone: str) -> int:
    return round(datetime.combine(day, time(), ZoneInfo(zone)).timestamp() * 1000)


def day_end(day: date, zone: str) -> int:
    """The first millisecond after the day, which is not 24 hours on when the clocks change."""
    return day_start(day + timedelta(days=1), zone)


def moment_of(text: str, zone: str) -> int:
    """Parse an ISO date and time into epoch milliseconds, in the zone if it has no offset."""
    try:
        moment = datetime.fromisoformat(text)
    except ValueError:
        moment = datetime.min
    if not 1970 < moment.year < 2100:
        raise InputError(f"{text!r} is not a time from 1971 to 2099; write it as 2025-03-08T14:00.")
    return round((moment if moment.tzinfo else moment.replace(tzinfo=ZoneInfo(zone))).timestamp() * 1000)


def moment_text(time_ms: int, zone: str) -> str:
    """Format epoch milliseconds to the minute, in a form that `moment_of` reads."""
    return datetime.fromtimestamp(time_ms / 1000, ZoneInfo(zone)).isoformat(timespec="minutes")


def day_of(time_ms: int, zone: str) -> date:
    return datetime.fromtimestamp(time_ms // 1000, ZoneInfo(zone)).date()
