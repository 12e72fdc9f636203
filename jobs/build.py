"""Bring the lake up to date: read and check everything, then write new folders, then the manifest."""

import time
from collections.abc import Callable
from datetime import date, timedelta
from typing import NamedTuple

from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F

from dinflow.core.lake import Lake
from dinflow.core.locks import lock
from dinflow.core.manifest import Day, Manifest, Partition
from dinflow.core.settings import Settings
from dinflow.jobs import plan
from dinflow.jobs.catalogue import add_snapshot, read_catalogue
from dinflow.jobs.events import kept, with_named_requests
from dinflow.jobs.ingest import ingest, read_events, write_events
from dinflow.jobs.item_statistics import item_statistics
from dinflow.jobs.samples import logged_samples, sampled_samples
from dinflow.jobs.sequences import behaviours_of, tails
from dinflow.jobs.session import job

# Enough for a late event to find the tails from before its day.
CACHED_TAILS = 3


class Made(NamedTuple):
    """Samples, and what they are made of."""

    samples: DataFrame
    events: DataFrame
    past: DataFrame


def build_lake(spark: SparkSession, settings: Settings, order: plan.Order) -> list[date]:
    """Returns the days of the order that have events."""
    lake = Lake.of(settings)
    with lock(settings, "lake"), job(spark, settings):
        before = lake.manifest()
        if (fresh := plan.days_if_fresh(settings, before, order)) is not None:
            return fresh
        manifest, chosen = update_lake(
            spark, lake, before, settings, lambda days: plan.choose_days(days, order, settings)
        )
        lake.publish(manifest)
        return chosen


def update_lake(
    spark: SparkSession,
    lake: Lake,
    before: Manifest,
    settings: Settings,
    choose: Callable[[dict[date, Day]], list[date]],
    today: date = date.min,
) -> tuple[Manifest, list[date]]:
    """Ingest, and build samples for the days that `choose` picks. Gives the manifest to publish, and those days.

    A changed catalogue is in force from the newest day that is built, or from `today` if that is later.
    """
    stamps, catalogues = _changed_catalogues(spark, settings, before)
    started = time.time_ns() // 1_000_000
    manifest, unwritten = ingest(spark, lake, before, settings)
    open_from = plan.open_from(settings, manifest, started)
    days = {
        day: totals.model_copy(update={"open": open_from is not None and open_from <= settings.start_of(day)})
        for day, totals in plan.chain(manifest.days, settings).items()
    }
    manifest = manifest.model_copy(update={"days": days, "open_from": open_from})
    chosen = choose(manifest.days)

    if unwritten:
        manifest = write_events(lake, manifest, *unwritten)
    # A backfill must not take away the samples of a later day that is being trained on.
    newest = max([*chosen[-1:], *(part.last_day for part in before.samples)], default=date.min)
    last = max((day for day in manifest.days if day <= newest), default=date.min)
    manifest = _extend_samples(spark, lake, manifest, settings, last)
    for section, entries in catalogues.items():
        same_shape = before.stamps.get(f"{section}.shape") == stamps[f"{section}.shape"]
        snapshots = getattr(before, section) if same_shape else []
        snapshots = [] if entries is None else add_snapshot(lake, snapshots, entries, section, max(newest, today))
        manifest = manifest.model_copy(update={section: snapshots})
    return manifest.model_copy(update={"stamps": manifest.stamps | stamps}), chosen


def events_between(spark: SparkSession, lake: Lake, manifest: Manifest, first: date, last: date) -> DataFrame:
    overlapping = [part for part in manifest.events if part.first_day <= last and part.last_day >= first]
    return kept(read_events(spark, lake, overlapping or manifest.events[:1])).where(F.col("day").between(first, last))


def tails_at(spark: SparkSession, lake: Lake, manifest: Manifest, settings: Settings, day: date) -> DataFrame:
    """At the end of the day: from the cache, or else from all events."""
    if cache := [part for part in manifest.tails if part.last_day == day and plan.is_valid(part, manifest.days)]:
        return read_events(spark, lake, cache)
    events = events_between(spark, lake, manifest, min(manifest.days), day)
    return tails(behaviours_of(events), settings.samples, settings.end_of(day))


def samples_between(
    spark: SparkSession, lake: Lake, manifest: Manifest, settings: Settings, first: date, last: date
) -> Made:
    eve, limits = first - timedelta(days=1), settings.samples
    events = with_named_requests(events_between(spark, lake, manifest, first, last), settings)
    past = tails_at(spark, lake, manifest, settings, eve)
    others = past.unionByName(behaviours_of(events.where(F.col("known").isNotNull())))
    if not settings.sampled:
        return Made(logged_samples(events, others), events, past)
    earlier = events_between(spark, lake, manifest, first_day_holding(manifest, first, limits.negative_pool), eve)
    return Made(sampled_samples(events, others, earlier, limits), events, past)


def _changed_catalogues(
    spark: SparkSession, settings: Settings, manifest: Manifest
) -> tuple[dict[str, str], dict[str, DataFrame | None]]:
    stamps: dict[str, str] = {}
    changed = {}
    for section, table in plan.catalogues(settings).items():
        current = plan.catalogue_stamps(settings, section)
        if not current.items() <= manifest.stamps.items():
            stamps |= current
            changed[section] = read_catalogue(spark, table, section) if table else None
    return stamps, changed


def _extend_samples(spark: SparkSession, lake: Lake, manifest: Manifest, settings: Settings, last: date) -> Manifest:
    """Keep the partitions that are still valid, and build the rest in one more."""
    valid = plan.valid_prefix(manifest.samples, manifest.days)
    cached = [part for part in manifest.tails if plan.is_valid(part, manifest.days)]
    first = valid[-1].last_day + timedelta(days=1) if valid else min(manifest.days)
    if first > last:
        return manifest.model_copy(update={"samples": valid, "tails": cached})

    samples, events, past = samples_between(spark, lake, manifest, settings, first, last)
    built = Partition(
        first_day=first, last_day=last, folder=lake.new_folder("samples"), fingerprint=manifest.days[last].fingerprint
    )
    new_tails = built.model_copy(update={"folder": lake.new_folder("tails")})
    samples.sortWithinPartitions("user_id").write.parquet(lake.uri(f"{built.folder}/samples"))
    item_statistics(events).write.parquet(lake.uri(f"{built.folder}/statistics"))
    newest = tails(past.unionByName(behaviours_of(events)), settings.samples, settings.end_of(last))
    newest.write.parquet(lake.uri(new_tails.folder))
    cached = [part for part in cached if part.last_day < first]
    return manifest.model_copy(update={"samples": [*valid, built], "tails": [*cached, new_tails][-CACHED_TAILS:]})


def first_day_holding(manifest: Manifest, first: date, pool: int) -> date:
    """The latest day from which the days before `first` hold so many positives."""
    start = first
    for day in sorted((day for day in manifest.days if day < first), reverse=True):
        if pool <= 0:
            break
        start, pool = day, pool - manifest.days[day].positives
    return start
