import os
from datetime import UTC, date, datetime, timedelta

from dinflow.pipeline.arrival import has_arrived
from dinflow.settings import load_settings

DAY = date(2025, 3, 9)
END = datetime(2025, 3, 10, 7, tzinfo=UTC)  # In Los Angeles, whose clocks went forward that day.
ZONE = "timezone: America/Los_Angeles\n"
MINUTE = timedelta(minutes=1)


def test_lateness_counts_from_the_end_of_the_local_day(write_config):
    settings = load_settings(write_config(ZONE + "schedule: {lateness_hours: 1.5}"))
    assert not has_arrived(settings, DAY, END + 89 * MINUTE)
    assert has_arrived(settings, DAY, END + 90 * MINUTE)


def test_the_days_own_marker_ends_the_wait_but_not_before_the_day_ends(write_config, tmp_path):
    settings = load_settings(write_config(ZONE + "schedule: {marker: 'done {day}'}"))
    (tmp_path / "done 2025-03-08").touch()
    assert not has_arrived(settings, DAY, END + MINUTE)
    (tmp_path / "done 2025-03-09").touch()
    assert has_arrived(settings, DAY, END + MINUTE)
    assert not has_arrived(settings, DAY, END - MINUTE)


def test_a_shared_marker_counts_only_if_written_after_the_day(write_config, tmp_path):
    settings = load_settings(write_config(ZONE + "schedule: {marker: _SUCCESS}"))
    marker = tmp_path / "_SUCCESS"
    marker.touch()
    for written, arrived in ((END - MINUTE, False), (END + MINUTE, True)):
        os.utime(marker, (written.timestamp(), written.timestamp()))
        assert has_arrived(settings, DAY, END + 5 * MINUTE) is arrived
