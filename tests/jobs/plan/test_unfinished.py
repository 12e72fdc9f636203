"""Files that grow while they are read."""

import time
from contextlib import contextmanager
from datetime import UTC, date, datetime, timedelta
from threading import Event, Thread

import pytest

from dinflow.core.errors import DinflowError
from tests.jobs.project import Project

NOON = 1_717_243_200_000


@contextmanager
def growing(path, moment):
    stop = Event()

    def append():
        while not stop.wait(0.1):
            with path.open("a") as file:
                file.write(f"u,i,{moment()}\n")

    (writer := Thread(target=append)).start()
    try:
        yield
    finally:
        stop.set()
        writer.join()


@pytest.mark.parametrize("day", [date(2024, 6, 1), date(2024, 6, 2)], ids=["half of the day", "not yet at the day"])
def test_a_file_that_is_being_written_fails_so_that_a_retry_may_succeed(spark, tmp_path, day):
    project = Project(spark, tmp_path)
    path = project.write("export.csv", f"user,item,time\nu,i,{NOON}\n")
    with growing(path, lambda: NOON + 1), pytest.raises(DinflowError, match=r"export\.csv is still being") as failure:
        project.build(day)
    assert failure.value.exit_status == 1
    assert project.lake.manifest().days == {}


def test_a_live_log_that_has_passed_the_day_is_whole(spark, tmp_path):
    project, yesterday = Project(spark, tmp_path), datetime.now(UTC).date() - timedelta(days=1)
    path = project.write("live.csv", f"user,item,time\nu,i,{yesterday}\nu,i,{time.time()}\n")
    with growing(path, time.time):
        assert project.build(yesterday) == [yesterday]
