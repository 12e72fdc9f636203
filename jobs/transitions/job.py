"""Bring the lake up to a time, and add the transitions that a major update at that time replays."""

from datetime import date, timedelta
from itertools import accumulate

from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F

from dinflow.core.days import HOUR_MS, day_end, day_of
from dinflow.core.fingerprint import fingerprint
from dinflow.jobs.build import locked_lake, update_lake
from dinflow.jobs.samples.item_counts import item_counts
from dinflow.jobs.samples.job import samples_between
from dinflow.jobs.spark.event_columns import day_totals, with_named_requests
from dinflow.jobs.spark.event_store import events_between
from dinflow.jobs.spark.paths import read_folders
from dinflow.jobs.transitions import tables
from dinflow.jobs.transitions.cutoff import cutoff_if_fresh, cutoff_of, nothing_before, transitions_stamp
from dinflow.lake.manifest import Day, Manifest, Transitions
from dinflow.lake.storage import Lake
from dinflow.settings import Settings

KEPT_TRANSITIONS = 24  # more than the runs that a backfill has going at once


def build_transitions(spark: SparkSession, settings: Settings, day: date | None, until: int | None) -> int:
    """Build transitions up to `until`, or else to the end of the day, and return that cutoff."""

    def whole_days(days: dict[date, Day]) -> list[date]:
        # A day that is still going stays out of the samples, or each hour would rebuild them.
        cutoff = cutoff_of(days, settings, day, until)
        return [each for each in sorted(days) if day_end(each, settings.timezone) <= cutoff]

    today = day_of(until - 1, settings.timezone) if until else date.min
    with locked_lake(spark, settings) as lake:
        before = lake.manifest()
        if cutoff := cutoff_if_fresh(settings, before, day, until):
            return cutoff
        manifest, _ = update_lake(spark, lake, before, settings, whole_days, today)
        built = _write(spark, lake, manifest, settings, cutoff_of(manifest.retained_days(), settings, day, until))
        others = [each for each in manifest.transitions if each.cutoff != built.cutoff]
        lake.publish(manifest.model_copy(update={"transitions": [*others, built][-KEPT_TRANSITIONS:]}))
        return built.cutoff


def _write(spark: SparkSession, lake: Lake, manifest: Manifest, settings: Settings, cutoff: int) -> Transitions:
    drn, end = settings.drn, manifest.final_until(cutoff - settings.day_lead)
    if not (days := [day for day in sorted(manifest.retained_days(), reverse=True) if settings.start_of(day) < end]):
        raise nothing_before(end, settings)
    # The cutoff's own day may have no event before it.
    newest = events_between(spark, lake, manifest, days[:2][-1], days[0]).where(F.col("time") < end)
    totals = day_totals(newest).join(newest.groupBy("day").agg(F.max("time").alias("time")), "day", "inner")
    if (last := totals.orderBy(F.desc("day")).first()) is None:
        raise nothing_before(end, settings)
    until, days = end - (end - last.time - 1) // HOUR_MS * HOUR_MS, [day for day in days if day <= last.day]
    sizes = accumulate([last.events, *(manifest.days[day].events for day in days[1:])])
    # The days that hold the replay, and one more, since the gate takes the newest rows.
    first = days[: 2 + sum(size < drn.replay_events for size in sizes)][-1]
    start, folder = settings.start_of(first), lake.new_folder("transitions")

    users = tables.samples_within(_samples(spark, lake, manifest, settings, first, last.day), start, until)
    users.write.parquet(lake.uri(f"{folder}/samples"))
    written, hourly_from = read_folders(spark, lake, [f"{folder}/samples"]), first - timedelta(days=2)
    events = with_named_requests(events_between(spark, lake, manifest, hourly_from, last.day), settings)
    tables.returns(written, events, start, until, settings).write.parquet(lake.uri(f"{folder}/returns"))
    counts = tables.hourly_counts(events, _daily_counts(spark, lake, manifest, hourly_from), start, until)
    counts.write.parquet(lake.uri(f"{folder}/counts"))

    past = [manifest.days[day].fingerprint for day in days[1:2]]
    content = fingerprint(
        past, len(manifest.forgettings), last.events, last.digest, until, drn.replay_events, drn.gone_after_hours
    )
    stamp = transitions_stamp(manifest, settings, cutoff)
    return Transitions(cutoff=cutoff, start=start, until=until, folder=folder, fingerprint=content, stamp=stamp)


def _samples(
    spark: SparkSession, lake: Lake, manifest: Manifest, settings: Settings, first: date, last: date
) -> DataFrame:
    """Read the lake's samples, and add those of a last day that it has not built."""
    folders = [f"{part.folder}/samples" for part in manifest.samples_between(first, last)]
    if last in manifest.built_days():
        return read_folders(spark, lake, folders)
    unbuilt = manifest.samples[-1].last_day + timedelta(days=1) if manifest.samples else last
    partial = samples_between(spark, lake, manifest, settings, unbuilt, last).samples
    return read_folders(spark, lake, folders).unionByName(partial) if folders else partial


def _daily_counts(spark: SparkSession, lake: Lake, manifest: Manifest, before: date) -> DataFrame:
    first, last = before - timedelta(days=365), before - timedelta(days=1)
    if folders := [f"{part.folder}/statistics" for part in manifest.samples_between(first, last)]:
        return read_folders(spark, lake, folders).where(F.col("day").between(first, last))
    return item_counts(events_between(spark, lake, manifest, last, last)).limit(0)
