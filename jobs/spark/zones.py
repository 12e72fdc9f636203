"""Time zones that Python knows and Java does not, such as ROC, or one that is newer than the Java.

For these, Spark's session has the zone's present offset, and times are shifted by what Python's rules add to that.
"""

from bisect import bisect_left
from datetime import datetime, timedelta
from functools import cache
from itertools import pairwise
from typing import Any
from zoneinfo import ZoneInfo

from pyspark.sql import Column, SparkSession
from pyspark.sql import functions as F

from dinflow.core.days import DAY_MS, day_of
from dinflow.core.time_formats import EARLIEST_MS, FURTHEST_AHEAD_MS

# The session's setting that names such a zone, and is else empty.
LACKED_ZONE = "spark.dinflow.lackedZone"


def zone_settings(spark: SparkSession, zone: str) -> dict[str, str]:
    java = _java_zones(spark)
    if java.getAvailableZoneIds().contains(zone) or java.SHORT_IDS.containsKey(zone):
        return {"spark.sql.session.timeZone": zone, LACKED_ZONE: ""}
    present = datetime.fromtimestamp(_days()[-1] / 1000, ZoneInfo(zone))
    return {"spark.sql.session.timeZone": present.strftime("%:z"), LACKED_ZONE: zone}


def on_session_clock(time: Column) -> Column:
    """The epoch milliseconds at which the session's clock shows what the project's does at this time."""
    shifts = _shifts()
    return time + _lookup(time, shifts) if shifts else time


def from_session_clock(time: Column, is_local: Column) -> Column:
    """Undo `on_session_clock` for times read with no offset. Of an hour that comes twice, the first counts."""
    shifts = [(until + max(shift, later), shift) for (until, shift), (_, later) in pairwise([*_shifts(), (0, 0)])]
    return time - F.when(is_local, _lookup(time, shifts)).otherwise(0) if shifts else time


def outdated_rules_note(spark: SparkSession, zone: str, first: int, last: int) -> list[str]:
    """Warn if Java and Python have different editions of the zone's rules."""
    if spark.conf.get(LACKED_ZONE):
        return []
    times = spark.range(first, last + 7 * DAY_MS, 7 * DAY_MS, 1).select(F.least("id", F.lit(last)).alias("time"))
    clock = F.from_utc_timestamp(F.timestamp_millis("time"), zone)
    for time, shown in times.select("time", F.unix_millis(clock)).collect():
        if shown - time != _offset(zone, time):
            return [
                f"Java and Python have different rules for {zone}, as on {day_of(time, zone)}, so events near "
                "midnight may fall in the wrong day. Update Java, and Python's tzdata."
            ]
    return []


def _java_zones(spark: SparkSession) -> Any:
    assert spark._jvm is not None
    return spark._jvm.java.time.ZoneId


def _lookup(time: Column, shifts: list[tuple[int, int]]) -> Column:
    ends, amounts = zip(*shifts, strict=True)
    passed = F.size(F.filter(F.lit(list(ends)), lambda end: end <= time))
    return F.get(F.lit([*amounts, 0]), passed)


def _shifts() -> list[tuple[int, int]]:
    """For each earlier offset, when it ended and how far it is from the present one."""
    zone = SparkSession.active().conf.get(LACKED_ZONE, "")
    return _shifts_of(zone) if zone else []


@cache
def _shifts_of(zone: str) -> list[tuple[int, int]]:
    present, shifts = _offset(zone, _days()[-1]), []
    for start, end in pairwise(_days()):
        if (offset := _offset(zone, start)) != _offset(zone, end):
            changed = bisect_left(range(start, end + 1), True, key=lambda time: _offset(zone, time) != offset)
            shifts.append((start + changed, offset - present))
    return shifts


@cache
def _days() -> range:
    return range(EARLIEST_MS, round(datetime.now().timestamp() * 1000) + FURTHEST_AHEAD_MS, DAY_MS)


def _offset(zone: str, time: int) -> int:
    offset = datetime.fromtimestamp(time // 1000, ZoneInfo(zone)).utcoffset() or timedelta()
    return offset // timedelta(milliseconds=1)
