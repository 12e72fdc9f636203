"""When runs are due. Airflow finds the plugin through the package's entry point."""

from collections.abc import Iterable
from datetime import datetime, timedelta

from airflow.plugins_manager import AirflowPlugin
from airflow.timetables.base import DagRunInfo
from airflow.timetables.trigger import CronPartitionTimetable

MILLISECOND = timedelta(milliseconds=1)
FURTHEST_EAST = timedelta(hours=13)  # of a browser's zone; that leaves 10 hours to the west


class LocalDays(CronPartitionTimetable):
    """A backfill takes the days that were picked in the dialog, wherever the browser is.

    The dialog sends them as instants in UTC, whose clock reading Airflow takes for the DAG's own. From a browser
    west of Greenwich that would drop the first day and add one at the end.
    """

    def iter_partition_dagrun_infos(self, *, earliest: datetime, latest: datetime) -> Iterable[DagRunInfo]:
        # Only the dialog's end of a day has these milliseconds.
        if latest.microsecond == 999_000:
            earliest, latest = _midnight(earliest), _midnight(latest + MILLISECOND) - MILLISECOND
        return super().iter_partition_dagrun_infos(earliest=earliest, latest=latest)


class Plugin(AirflowPlugin):
    name = "dinflow"
    timetables = [LocalDays]


def daily_timetable(zone: str) -> LocalDays:
    """A run at each local midnight, keyed by the day that has just ended."""
    return LocalDays("0 0 * * *", timezone=zone, run_offset=-1, key_format="%Y-%m-%d")


def hourly_timetable(hours: int, zone: str) -> LocalDays:
    """A run every so many hours from local midnight, keyed by its own local time."""
    return LocalDays(f"0 */{hours} * * *", timezone=zone, key_format="%Y-%m-%dT%H:%M")


def _midnight(moment: datetime) -> datetime:
    return (moment + FURTHEST_EAST).replace(hour=0, minute=0, second=0, microsecond=0)
