"""Remove the lake's old days, but for the events that later histories and negatives reach."""

from datetime import date, timedelta

from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F

from dinflow.jobs.build import locked_lake
from dinflow.jobs.maintenance.expiry import expiry
from dinflow.jobs.samples.job import tails_at, write_samples
from dinflow.jobs.samples.sequences import BEHAVIOUR
from dinflow.jobs.spark.event_store import count_rows, read_events, rows_between, write_partitions
from dinflow.lake.manifest import Manifest, Remainder, Snapshot, snapshots_seen
from dinflow.lake.storage import Lake
from dinflow.settings import Settings


def remove_old_days(spark: SparkSession, settings: Settings, trained: date | None) -> list[date]:
    """Remove expired days and return them. Their files go later, since a training may be reading them."""
    with locked_lake(spark, settings) as lake:
        manifest = lake.manifest()
        days, horizon, _ = expiry(settings, manifest, trained)
        lake.publish(_from(spark, lake, manifest, settings, horizon) if days else manifest)
        return days


def _from(spark: SparkSession, lake: Lake, manifest: Manifest, settings: Settings, horizon: date) -> Manifest:
    remainder = Remainder(before=horizon, folder=lake.new_folder("events"))
    _still_needed(spark, lake, manifest, settings, horizon).write.parquet(lake.uri(remainder.folder))
    events = [part for part in manifest.events if part.last_day >= horizon]
    if events[0].first_day < horizon:
        rows = read_events(spark, lake, events[:1]).where(F.col("day") >= horizon)
        events = write_partitions(lake, rows, count_rows(rows), events[1:])
    samples = [part for part in manifest.samples if part.last_day >= horizon]
    trimmed = manifest.model_copy(
        update={
            "remainder": remainder,
            "events": events,
            "samples": [],
            "tails": [part for part in manifest.tails if part.last_day >= horizon],
            "transitions": [each for each in manifest.transitions if each.start >= settings.start_of(horizon)],
            "items": _in_force(manifest.items, horizon, settings),
            "users": _in_force(manifest.users, horizon, settings),
        }
    )
    if (straddling := samples[0]).first_day < horizon:
        rebuilt, _ = write_samples(spark, lake, trimmed, settings, horizon, straddling.last_day)
        # Counted while the items' past was still there.
        user_counts = {day: counts for day, counts in straddling.user_counts.items() if day >= horizon}
        samples[0] = rebuilt.model_copy(update={"user_counts": user_counts})
    return trimmed.model_copy(update={"samples": samples})


def _still_needed(spark: SparkSession, lake: Lake, manifest: Manifest, settings: Settings, horizon: date) -> DataFrame:
    eve = horizon - timedelta(days=1)
    rows = rows_between(spark, lake, manifest, min(manifest.days), eve).where(~F.col("duplicate"))
    pool = settings.samples.negative_pool if settings.sampled else 0
    in_pool = F.col("day") >= manifest.first_day_holding(pool, horizon)
    tails = tails_at(spark, lake, manifest, settings, eve).select(*BEHAVIOUR).withColumnRenamed("time", "entered")
    older = rows.where(~in_pool).withColumn("entered", F.coalesce("known", "time"))
    return rows.where(in_pool).unionByName(older.join(tails, tails.columns, "left_semi").drop("entered"))


def _in_force(snapshots: list[Snapshot], horizon: date, settings: Settings) -> list[Snapshot]:
    seen = snapshots_seen(snapshots, horizon, settings.start_of(horizon), settings.end_of)
    return [each for each in snapshots if each.day >= seen[0].day]
