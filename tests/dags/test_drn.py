from datetime import date

import pendulum
import pytest
from airflow.serialization.encoders import coerce_to_core_timetable

from dinflow.core.days import HOUR_MS, day_start
from dinflow.core.errors import InputError
from dinflow.dags.daily import daily_dag
from dinflow.dags.drn import drn_dag
from dinflow.dags.run_day import run_until
from dinflow.dags.timetable import hourly_timetable
from tests.dags.test_run_day import run


@pytest.mark.parametrize(("hours", "waiting"), [(24, {"wait_for_data": {"transitions"}}), (1, {})])
def test_only_a_daily_update_waits_for_its_data(write_config, hours, waiting):
    dag = drn_dag(write_config(f"drn: {{every_hours: {hours}}}"))
    assert dag.dag_id == "shop_drn_major_update"
    steps = {"transitions": {"major_update"}, "major_update": {"gate"}, "gate": set()}
    assert {task.task_id: task.downstream_task_ids for task in dag.tasks} == waiting | steps


@pytest.mark.parametrize("zone", ["Asia/Kolkata", "America/Los_Angeles"])
def test_a_backfill_within_the_day_learns_up_to_each_local_hour(zone):
    timetable, day = coerce_to_core_timetable(hourly_timetable(6, zone)), date(2025, 1, 5)
    runs = timetable.iter_partition_dagrun_infos(
        earliest=pendulum.datetime(2025, 1, 5), latest=pendulum.datetime(2025, 1, 5, 23)
    )
    hours = [(run_until(run(each.partition_key), zone) - day_start(day, zone)) / HOUR_MS for each in runs]
    assert hours == [0, 6, 12, 18]


def test_a_run_names_a_day_or_a_time():
    assert run_until(run("2025-01-05"), "UTC") is run_until(run(day="2025-01-05", until=None), "UTC") is None
    assert run_until(run(until="2025-01-05T01:00+01:00"), "Asia/Tokyo") == day_start(date(2025, 1, 5), "UTC")
    for bad, message in (
        (run(until="noon"), "is not a time"),
        (run(day="2025-01-05", until="2025-01-05T01:00"), "only one"),
    ):
        with pytest.raises(InputError, match=message):
            run_until(bad, "UTC")


def test_the_daily_dag_can_end_with_recommendations(write_config):
    assert daily_dag(write_config("recommend: {daily: true}")).get_task("gate").downstream_task_ids == {"recommend"}
