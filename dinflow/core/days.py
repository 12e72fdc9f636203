"""Local days as spans of epoch milliseconds."""

from datetime import date, datetime, time, timedelta
from zoneinfo import ZoneInfo

HOUR_MS = 3_600_000
DAY_MS = 24 * HOUR_MS


def day_start(day: date, zone: str) -> int:
    return round(datetime.combine(day, time(), ZoneInfo(zone)).timestamp() * 1000)


def day_end(day: date, zone: str) -> int:
    """The first millisecond after the day, which is not 24 hours on when the clocks change."""
    return day_start(day + timedelta(days=1), zone)


def day_of(time_ms: int, zone: str) -> date:
    return datetime.fromtimestamp(time_ms // 1000, ZoneInfo(zone)).date()
