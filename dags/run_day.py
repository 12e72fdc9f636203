"""Which local day a run is for.

Airflow's `ds` is a UTC date, and a manual run's data interval is a day off, so neither is used.
Scheduled and backfill runs carry the local day as their partition key; a manual run names it.
"""

from datetime import date

from airflow.sdk import CronPartitionTimetable
from airflow.sdk.types import DagRunProtocol

from dinflow.core.errors import InputError


def daily_timetable(zone: str) -> CronPartitionTimetable:
    """A run at each local midnight, keyed by the day that has just ended."""
    return CronPartitionTimetable("0 0 * * *", timezone=zone, run_offset=-1, key_format="%Y-%m-%d")


def run_day(run: DagRunProtocol) -> date:
    key, parameter = run.partition_key, (run.conf or {}).get("day")
    if key and parameter and key != parameter:
        raise InputError(f"This run has the partition key {key} and the parameter day={parameter}. Give only one.")
    if not (text := key or parameter):
        raise InputError('This run names no day. Trigger it with the parameter `day`, as in {"day": "2025-03-08"}.')
    try:
        return date.fromisoformat(str(text))
    except ValueError:
        raise InputError(f"{text!r} is not a day; write YYYY-MM-DD.") from None
