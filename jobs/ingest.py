"""Bring new and changed files into the lake's events. Nothing is written until `write_events`."""

from dataclasses import dataclass
from datetime import date, timedelta

import pyarrow as pa
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F

from dinflow.core.days import day_of
from dinflow.core.errors import InputError
from dinflow.core.lake import Lake
from dinflow.core.manifest import Day, Manifest, Partition
from dinflow.core.settings import Settings
from dinflow.jobs.attribution import settle
from dinflow.jobs.event_store import count_days, count_rows, overlapping, read_events, write_partitions
from dinflow.jobs.intake import Intake, take_in
from dinflow.jobs.origins import input_files
from dinflow.jobs.paths import read_folders
from dinflow.jobs.plan import reading_stamp, source_name, unread_files
from dinflow.jobs.rotation import overlaps, replaced_from


@dataclass(frozen=True)
class Revision:
    """The days that an intake changes, whole."""

    events: DataFrame
    days: dict[date, Day]
    sizes: dict[date, int]
    replaced: list[Partition]
    cuts: dict[str, int]
    """For the key of a file's earlier reading, the time from which its rows are replaced."""


def starting_point(manifest: Manifest, settings: Settings, lake: Lake) -> Manifest:
    """The manifest, less its events if the settings now read the files differently."""
    stamp = reading_stamp(settings)
    if manifest.stamps.get("events") == stamp:
        return manifest
    present = {source_name(file, settings) for file in input_files(settings)}
    for name, source in manifest.sources.items():
        if source.rotated or (source.span and name not in present):
            raise InputError(
                f"`events`, `clicks` or `timezone` has changed, so every file must be read again, but the lake holds "
                f"rows that are no longer in {name}. Undo the change, or delete {lake.location} to start from the "
                "files that are there now."
            )
    emptied: dict[str, object] = {"days": {}, "events": [], "remainder": None, "sources": {}, "rejects": []}
    if manifest.remainder:
        emptied |= {"samples": [], "tails": []}
    return manifest.model_copy(update={**emptied, "stamps": manifest.stamps | {"events": stamp}})


def revise(spark: SparkSession, lake: Lake, manifest: Manifest, intake: Intake, settings: Settings) -> Revision:
    """Merge the intake with the partitions that hold its days, rows that it replaces, or rows that it may join."""
    served = any(source.origin == "feedback" for source in (manifest.sources | intake.sources).values())
    reach = timedelta(days=1 if served or settings.clicks else 0)
    cuts = _cuts(spark, lake, manifest, intake, settings)
    events = intake.events.where(F.col("day") >= manifest.horizon) if manifest.remainder else intake.events
    ranges = [(row.day, row.day) for row in events.select("day").distinct().collect()]
    ranges += [_days_of(start, until - 1, settings) for start, until in set(manifest.excluded) ^ set(settings.excluded)]
    for old in manifest.sources.values():
        if old.span and old.key in cuts:
            ranges.append(_days_of(cuts[old.key], old.span.last, settings))
    replaced = overlapping(manifest.events, [(first - reach, last + reach) for first, last in ranges])
    # Rows at the edge of a partition are joined again, so they need those beyond it, which are not written.
    edges = [day for part in replaced for day in (part.first_day - reach, part.last_day + reach)]
    beyond = [part for part in overlapping(manifest.events, [(day, day) for day in edges]) if part not in replaced]
    if replaced:
        lookup = pa.table({"key": pa.array(cuts, pa.string()), "cut": pa.array(cuts.values(), pa.int64())})
        superseded = (F.col("source") == F.col("key")) & (F.col("time") >= F.col("cut"))
        stored = read_events(spark, lake, replaced).drop("duplicate")
        events = events.unionByName(stored.join(F.broadcast(spark.createDataFrame(lookup)), superseded, "left_anti"))
    if beyond:
        events = events.unionByName(read_events(spark, lake, beyond).drop("duplicate").where(F.col("day").isin(edges)))
    events = settle(events, settings, served)
    for part in beyond:
        events = events.where(~F.col("day").between(part.first_day, part.last_day))
    events = events.cache()
    days = count_days(events)
    # A day may hold nothing but clicks, or excluded rows.
    sizes = count_rows(events) if reach or settings.excluded else {day: each.events for day, each in days.items()}
    return Revision(events, days, sizes, replaced, cuts)


def ingest(
    spark: SparkSession, lake: Lake, manifest: Manifest, settings: Settings
) -> tuple[Manifest, tuple[Intake, Revision] | None]:
    """The manifest with the days as they will be, and what must be written to make that true."""
    manifest = starting_point(manifest, settings, lake)
    files = unread_files(settings, manifest)
    if not files and manifest.excluded == settings.excluded:
        return manifest, None
    intake = take_in(spark, files, settings)
    revision = revise(spark, lake, manifest, intake, settings)
    days = {
        day: totals
        for day, totals in manifest.days.items()
        if not any(part.first_day <= day <= part.last_day for part in revision.replaced)
    }
    sources = dict(manifest.sources)
    for name, new in intake.sources.items():
        old = sources.get(name)
        left_behind = old and old.span and revision.cuts.get(old.key) != old.span.first
        sources[name] = new.model_copy(update={"rotated": bool(left_behind or (old and old.rotated))})
    revised = {"days": days | revision.days, "sources": sources, "excluded": settings.excluded}
    return manifest.model_copy(update=revised), (intake, revision)


def write_events(lake: Lake, manifest: Manifest, intake: Intake, revision: Revision) -> Manifest:
    others = [part for part in manifest.events if part not in revision.replaced]
    partitions = write_partitions(lake, revision.events, revision.sizes, others)
    rejects = list(manifest.rejects)
    if any(source.rejected for source in intake.sources.values()):
        rows = intake.rejects
        if rejects:
            # A growing file is read whole each time, and its bad rows must not pile up.
            rows = rows.exceptAll(read_folders(rows.sparkSession, lake, rejects))
        if not rows.isEmpty():
            rejects.append(lake.new_folder("rejects"))
            rows.coalesce(1).write.parquet(lake.uri(rejects[-1]))
    return manifest.model_copy(update={"events": partitions, "rejects": rejects})


def _cuts(spark: SparkSession, lake: Lake, manifest: Manifest, intake: Intake, settings: Settings) -> dict[str, int]:
    changed = [(manifest.sources[name], new) for name, new in intake.sources.items() if name in manifest.sources]
    spans = [_days_of(old.span.first, old.span.last, settings) for old, _ in changed if old.span]
    if not (partitions := overlapping(manifest.events, spans)):
        return {}
    old_keys = {new.key: old.key for old, new in changed}
    stored = read_events(spark, lake, partitions).where(F.col("source").isin(*old_keys.values()))
    lookup = pa.table({"source": list(old_keys), "key": list(old_keys.values())})
    reread = intake.events.join(F.broadcast(spark.createDataFrame(lookup)), "source", "inner")
    shared = overlaps(stored, reread.withColumn("source", F.col("key")))
    return {old.key: cut for old, new in changed if (cut := replaced_from(old, new, shared.get(old.key))) is not None}


def _days_of(first: int, last: int, settings: Settings) -> tuple[date, date]:
    return day_of(first + settings.day_lead, settings.timezone), day_of(last + settings.day_lead, settings.timezone)
