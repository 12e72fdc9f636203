"""Bring the lake up to date: read and check everything, then write new folders, then the manifest."""

from datetime import date, timedelta

from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F

from dinflow.core.lake import Lake
from dinflow.core.locks import lock
from dinflow.core.manifest import Manifest, Partition
from dinflow.core.settings import Settings
from dinflow.jobs import plan
from dinflow.jobs.catalogue import add_snapshot, read_catalogue
from dinflow.jobs.events import kept
from dinflow.jobs.ingest import ingest, read_events, write_events
from dinflow.jobs.item_statistics import item_statistics
from dinflow.jobs.samples import logged_samples, sampled_samples
from dinflow.jobs.sequences import BEHAVIOUR, tails
from dinflow.jobs.session import job

# Enough for a late event to find the tails from before its day.
CACHED_TAILS = 3


def build_lake(spark: SparkSession, settings: Settings, order: plan.Order) -> list[date]:
    """Returns the days of the order that have events."""
    lake = Lake.of(settings)
    with lock(settings, "lake"), job(spark, settings):
        before = lake.manifest()
        if (fresh := plan.days_if_fresh(settings, before, order)) is not None:
            return fresh
        stamps, catalogues = _changed_catalogues(spark, settings, before)
        manifest, unwritten = ingest(spark, lake, before, settings)
        manifest = manifest.model_copy(update={"days": plan.chain(manifest.days, settings)})
        chosen = plan.choose_days(manifest.days, order, settings)

        if unwritten:
            manifest = write_events(lake, manifest, *unwritten)
        # A backfill must not take away the samples of a later day that is being trained on.
        newest = max([chosen[-1], *(part.last_day for part in before.samples)])
        manifest = _extend_samples(spark, lake, manifest, settings, max(day for day in manifest.days if day <= newest))
        for section, entries in catalogues.items():
            same_shape = before.stamps.get(f"{section}.shape") == stamps[f"{section}.shape"]
            snapshots = getattr(before, section) if same_shape else []
            snapshots = [] if entries is None else add_snapshot(lake, snapshots, entries, section, newest)
            manifest = manifest.model_copy(update={section: snapshots})
        lake.publish(manifest.model_copy(update={"stamps": manifest.stamps | stamps}))
        return chosen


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

    def events_in(start: date, end: date) -> DataFrame:
        overlapping = [part for part in manifest.events if part.first_day <= end and part.last_day >= start]
        stored = read_events(spark, lake, overlapping or manifest.events[:1])
        return kept(stored).where(F.col("day").between(start, end))

    eve, limits = first - timedelta(days=1), settings.samples
    events = events_in(first, last)
    if cache := [part for part in cached if part.last_day == eve]:
        past = read_events(spark, lake, cache)
    else:
        past = tails(events_in(min(manifest.days), eve), limits)
    if settings.sampled:
        earlier = events_in(_pool_start(manifest, first, limits.negative_pool), eve)
        samples = sampled_samples(events, past, earlier, limits)
    else:
        samples = logged_samples(events, past)

    built = Partition(
        first_day=first, last_day=last, folder=lake.new_folder("samples"), fingerprint=manifest.days[last].fingerprint
    )
    new_tails = built.model_copy(update={"folder": lake.new_folder("tails")})
    samples.sortWithinPartitions("user_id").write.parquet(lake.uri(f"{built.folder}/samples"))
    item_statistics(events).write.parquet(lake.uri(f"{built.folder}/statistics"))
    tails(past.unionByName(events.select(*BEHAVIOUR)), limits).write.parquet(lake.uri(new_tails.folder))
    cached = [part for part in cached if part.last_day < first]
    return manifest.model_copy(update={"samples": [*valid, built], "tails": [*cached, new_tails][-CACHED_TAILS:]})


def _pool_start(manifest: Manifest, first: date, pool: int) -> date:
    """The latest day from which the days before `first` fill the pool of negatives."""
    start = first
    for day in sorted((day for day in manifest.days if day < first), reverse=True):
        if pool <= 0:
            break
        start, pool = day, pool - manifest.days[day].positives
    return start
