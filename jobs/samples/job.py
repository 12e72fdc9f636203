"""Bring the lake's samples into line with its events."""

from datetime import date, timedelta
from typing import NamedTuple

from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F

from dinflow.jobs.plan import freshness
from dinflow.jobs.samples.daily_user_counts import ITEM_MEMORY, daily_user_counts
from dinflow.jobs.samples.item_counts import item_counts
from dinflow.jobs.samples.sequences import behaviours_of, tails
from dinflow.jobs.samples.traffic import with_traffic
from dinflow.jobs.samples.user_rows import logged_samples, sampled_samples
from dinflow.jobs.spark.event_columns import is_sample, with_named_requests
from dinflow.jobs.spark.event_store import events_between, overlapping, read_events
from dinflow.jobs.spark.paths import read_folders
from dinflow.lake.manifest import Manifest, Partition
from dinflow.lake.storage import Lake
from dinflow.settings import Settings

# Enough for a late event to find the tails from before its day.
CACHED_TAILS = 3


class SampleFrames(NamedTuple):
    """Samples, and what they are made of."""

    samples: DataFrame
    events: DataFrame
    past: DataFrame


def extend_samples(spark: SparkSession, lake: Lake, manifest: Manifest, settings: Settings, until: date) -> Manifest:
    """Keep the partitions that are still valid, and build the rest in one more."""
    valid = freshness.valid_prefix(manifest.samples, manifest.days)
    cached = [part for part in manifest.tails if freshness.is_valid(part, manifest.days)]
    missing = [day for day in manifest.retained_days() if day <= until and not (valid and day <= valid[-1].last_day)]
    manifest = manifest.model_copy(update={"samples": valid, "tails": cached})
    if not missing:
        return with_traffic(spark, lake, manifest, settings)
    first, last = valid[-1].last_day + timedelta(days=1) if valid else min(missing), max(missing)
    built, (_, events, past) = write_samples(spark, lake, manifest, settings, first, last)
    new_tails = built.model_copy(update={"folder": lake.new_folder("tails"), "user_counts": {}})
    newest = tails(past.unionByName(behaviours_of(events)), settings.samples, settings.end_of(last))
    newest.write.parquet(lake.uri(new_tails.folder))
    cached = [part for part in cached if part.last_day < first]
    manifest = manifest.model_copy(update={"samples": [*valid, built], "tails": [*cached, new_tails][-CACHED_TAILS:]})
    return with_traffic(spark, lake, manifest, settings)


def write_samples(
    spark: SparkSession, lake: Lake, manifest: Manifest, settings: Settings, first: date, last: date
) -> tuple[Partition, SampleFrames]:
    frames, folder = samples_between(spark, lake, manifest, settings, first, last), lake.new_folder("samples")
    frames.samples.sortWithinPartitions("user_id").write.parquet(lake.uri(f"{folder}/samples"))
    counts = item_counts(frames.events.where(is_sample(frames.events)))
    counts.write.parquet(lake.uri(f"{folder}/statistics"))
    earlier = overlapping(manifest.samples, [(first - ITEM_MEMORY, first - timedelta(days=1))])
    folders = [f"{each}/statistics" for each in (folder, *(part.folder for part in earlier))]
    by_day = daily_user_counts(frames.events, frames.past, read_folders(spark, lake, folders, counts.schema), first)
    fingerprint = manifest.days[last].fingerprint
    return Partition(first_day=first, last_day=last, folder=folder, fingerprint=fingerprint, user_counts=by_day), frames


def samples_between(
    spark: SparkSession, lake: Lake, manifest: Manifest, settings: Settings, first: date, last: date
) -> SampleFrames:
    eve, limits = first - timedelta(days=1), settings.samples
    events = with_named_requests(events_between(spark, lake, manifest, first, last), settings)
    past = tails_at(spark, lake, manifest, settings, eve)
    others = past.unionByName(behaviours_of(events.where(F.col("known").isNotNull() | ~is_sample(events))))
    if not settings.sampled:
        return SampleFrames(logged_samples(events.where(is_sample(events)), others), events, past)
    earlier = events_between(spark, lake, manifest, manifest.first_day_holding(limits.negative_pool, first), eve)
    return SampleFrames(sampled_samples(events, others, earlier, limits), events, past)


def tails_at(spark: SparkSession, lake: Lake, manifest: Manifest, settings: Settings, day: date) -> DataFrame:
    """Each user's newest behaviours at the end of the day: from the cache, or else from all events."""
    if cache := [part for part in manifest.tails if part.last_day == day and freshness.is_valid(part, manifest.days)]:
        return read_events(spark, lake, cache)
    events = events_between(spark, lake, manifest, min(manifest.days), day)
    return tails(behaviours_of(events), settings.samples, settings.end_of(day))
