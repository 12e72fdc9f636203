from datetime import date, timedelta
from types import SimpleNamespace

import pendulum
import pytest
from airflow.serialization.encoders import coerce_to_core_timetable
from airflow.timetables.base import TimeRestriction

from dinflow.core.days import day_end
from dinflow.core.errors import InputError
from dinflow.dags.run_day import run_day
from dinflow.dags.timetable import daily_timetable

weeks = pytest.mark.parametrize(
    ("zone", "first_day"),
    [
        pytest.param("Asia/Shanghai", date(2024, 12, 29), id="east"),
        pytest.param("Pacific/Kiritimati", date(2024, 12, 29), id="far east"),
        pytest.param("America/Los_Angeles", date(2024, 12, 29), id="west"),
        pytest.param("America/Los_Angeles", date(2025, 3, 6), id="23-hour day"),
        pytest.param("Europe/Berlin", date(2025, 10, 23), id="25-hour day"),
        pytest.param("America/Santiago", date(2025, 9, 4), id="no midnight"),
        pytest.param("America/Havana", date(2025, 10, 30), id="two midnights"),
    ],
)


def run(key=None, **conf):
    return SimpleNamespace(partition_key=key, conf=conf)


def week_from(first_day):
    return [first_day + timedelta(days=offset) for offset in range(7)]


@weeks
def test_a_scheduled_run_starts_as_its_day_ends(zone, first_day):
    timetable = coerce_to_core_timetable(daily_timetable(zone))
    noon = pendulum.datetime(first_day.year, first_day.month, first_day.day, 12, tz=zone)
    restriction = TimeRestriction(earliest=noon, latest=None, catchup=True)
    scheduled = None
    for day in week_from(first_day):
        scheduled = timetable.next_dagrun_info_v2(last_dagrun_info=scheduled, restriction=restriction)
        assert run_day(run(scheduled.partition_key)) == day
        # Where midnight comes twice, either will do.
        assert 0 <= scheduled.run_after.timestamp() - day_end(day, zone) / 1000 <= 3600


@weeks
def test_a_backfill_reads_the_days_that_were_asked_for(zone, first_day):
    timetable = coerce_to_core_timetable(daily_timetable(zone))
    earliest = pendulum.parse(first_day.isoformat())
    runs = timetable.iter_partition_dagrun_infos(earliest=earliest, latest=earliest.add(days=6).end_of("day"))
    assert [run_day(run(each.partition_key)) for each in runs] == week_from(first_day)


@pytest.mark.parametrize(
    "browser", ["Pacific/Honolulu", "America/Los_Angeles", "UTC", "Asia/Kolkata", "Pacific/Auckland"]
)
def test_so_does_the_dialog_in_any_browsers_zone(browser):
    start = pendulum.datetime(2025, 3, 6, tz=browser)
    sent = {"earliest": start.in_tz("UTC"), "latest": start.add(days=7).in_tz("UTC").subtract(microseconds=1000)}
    runs = coerce_to_core_timetable(daily_timetable("Europe/Paris")).iter_partition_dagrun_infos(**sent)
    assert [run_day(run(each.partition_key)) for each in runs] == week_from(date(2025, 3, 6))


@pytest.mark.parametrize("manual", [run("2025-03-09"), run(day="2025-03-09"), run("2025-03-09", day=None)])
def test_a_manual_run_names_its_day_by_key_or_parameter(manual):
    assert run_day(manual) == date(2025, 3, 9)


@pytest.mark.parametrize(
    ("manual", "message"),
    [
        (run(), "names no day"),
        (run(day="9 March"), "YYYY-MM-DD"),
        (run("2025-03-09", day="2025-03-08"), "only one"),
    ],
)
def test_a_day_is_never_guessed(manual, message):
    with pytest.raises(InputError, match=message):
        run_day(manual)
