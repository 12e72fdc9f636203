"""A log with labels, built in one pass and in steps."""

import pytest

from dinflow.jobs.maintenance.retraction import Retraction, retract
from dinflow.jobs.plan.day_choice import WantedDays
from dinflow.jobs.plan.freshness import days_if_fresh
from tests.jobs.project import Project, in_order
from tests.jobs.reference import DAYS, LIMITS, ZONE, days_of, expected_samples, generated_log

EVENTS = {"label": "click", "request": "request", "context": {"tab": "category", "price": "number"}}
LOG = generated_log(seed=1)
DAY = days_of(LOG.time)


def shop(spark, folder, **limits):
    return Project(spark, folder, EVENTS, timezone=ZONE, samples=LIMITS | limits)


def expected(log):
    return in_order(expected_samples(log, EVENTS["context"]))


@pytest.fixture(scope="module")
def whole(spark, tmp_path_factory):
    project = shop(spark, tmp_path_factory.mktemp("whole"))
    project.write("all.csv", LOG)
    assert project.build() == DAYS[-1:]
    return project


def test_samples_equal_the_reference(whole):
    assert in_order(whole.export()) == expected(LOG)


def test_the_export_of_a_25_hour_day_holds_that_day(whole):
    rows = whole.export(DAYS[2], DAYS[2])
    times = [row["time"] for row in rows]
    assert times == sorted(LOG.time[DAYS[2] == DAY])
    assert times[-1] - times[0] == 25 * 3_600_000 - 1


def test_sequences_equal_the_reference(whole):
    users = whole.rows(f"{part.folder}/samples" for part in whole.lake.manifest().samples)
    assert sorted(user["user_id"] for user in users) == sorted(LOG.user.unique())
    for user in users:
        own = LOG[LOG.user == user["user_id"]].sort_values(["time", "item"])
        assert user["taken"] == own[own.click == 1][["item", "time"]].to_dict("records")
        assert user["passed"] == own[own.click == 0][["item", "time"]].to_dict("records")


def test_item_statistics_equal_the_reference(whole):
    stored = whole.rows(f"{part.folder}/statistics" for part in whole.lake.manifest().samples)
    counts = LOG.assign(day=DAY, item_id=LOG.item).groupby(["item_id", "day"]).click.agg(shown="size", taken="sum")
    assert in_order(stored) == in_order(counts.reset_index().to_dict("records"))


def test_a_rerun_with_nothing_new_does_no_work(spark, whole):
    files = whole.lake_files()
    spark.sparkContext.setJobGroup("rerun", "")
    assert whole.build(DAYS[1]) == [DAYS[1]]
    assert whole.build() == DAYS[-1:]
    assert not spark.sparkContext.statusTracker().getJobIdsForGroup("rerun")
    assert whole.lake_files() == files


def test_other_limits_make_the_lake_stale_and_unused_ones_do_not(spark, whole):
    manifest = whole.lake.manifest()
    assert days_if_fresh(shop(spark, whole.folder, history=4).settings, manifest, WantedDays()) is None
    assert days_if_fresh(shop(spark, whole.folder, negatives=9).settings, manifest, WantedDays()) == DAYS[-1:]


def test_later_events_change_nothing_and_steps_equal_one_pass(spark, tmp_path, whole):
    # Brackets, so that the lake's several partitions are read once each from such a folder too.
    project = shop(spark, tmp_path / "runs [old]")
    first_file = project.write("early.csv", LOG[DAYS[2] >= DAY])
    project.build(DAYS[2])
    early = project.lake.manifest()
    assert project.fingerprints() == {day: whole.fingerprints()[day] for day in DAYS[:3]}

    # Rotated away, and the stored events with it: only the cached tails can now give the histories.
    first_file.unlink()
    for path in (project.settings.home / "lake" / early.events[0].folder).glob("*.parquet"):
        path.rename(path.with_name(f"_{path.name}"))
    project.write("late.csv", LOG[DAYS[2] < DAY])
    project.build(DAYS[-1])
    assert project.lake.manifest().samples[:-1] == early.samples
    assert project.fingerprints() == whole.fingerprints()
    assert in_order(project.export()) == expected(LOG)


def test_a_late_event_rebuilds_its_day_and_later_ones(spark, tmp_path, whole):
    project = shop(spark, tmp_path)
    late = LOG[(DAYS[3] == DAY) & (LOG.user == "u1")].index[:1]
    project.write("all.csv", LOG.drop(late))
    project.build(DAYS[2])
    project.build(DAYS[4])
    before, samples = project.fingerprints(), project.lake.manifest().samples

    # A backfill of an early day is enough to notice, and must leave the later days built.
    project.write("late.csv", LOG.loc[late])
    project.build(DAYS[0])
    assert [day for day in DAYS if project.fingerprints()[day] != before[day]] == DAYS[3:]
    assert project.fingerprints() == whole.fingerprints()
    assert project.lake.manifest().samples[0] == samples[0]
    assert in_order(project.export()) == expected(LOG)


def test_retracting_later_events_changes_no_earlier_day(spark, tmp_path, whole):
    project = shop(spark, tmp_path)
    project.write("all.csv", LOG)
    project.build()
    retract(spark, project.settings, Retraction(str(project.write("all.csv", LOG[DAYS[1] >= DAY]))))
    assert project.fingerprints() == {day: whole.fingerprints()[day] for day in DAYS[:2]}
    assert in_order(project.export()) == in_order(whole.export(DAYS[0], DAYS[1]))
