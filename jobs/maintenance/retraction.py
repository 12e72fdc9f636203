"""Drop the rows that came from a source file and that it no longer holds."""

from datetime import date
from typing import Any, NamedTuple

from pyspark.sql import Column, SparkSession
from pyspark.sql import functions as F

from dinflow.core.days import now_ms
from dinflow.core.fingerprint import fingerprint
from dinflow.jobs.build import locked_lake, update_lake, with_day_states
from dinflow.jobs.ingest.changed_files import file_key
from dinflow.jobs.ingest.rewrite import partitions_reached, rewrite_days
from dinflow.jobs.maintenance.find_source import find_source
from dinflow.jobs.plan import freshness
from dinflow.jobs.plan.source_names import source_name
from dinflow.jobs.samples.job import extend_samples
from dinflow.jobs.spark.event_columns import is_within
from dinflow.jobs.spark.event_store import count_rows, read_events
from dinflow.jobs.spark.paths import read_folders
from dinflow.lake.manifest import NEVER, FileChange, Manifest
from dinflow.lake.storage import Lake
from dinflow.settings import Settings

UNTRACED = (
    "Rows that dinflow 0.1 kept from several files cannot be told apart, and stay. `quality.exclude` leaves a time out."
)


class Retraction(NamedTuple):
    location: str
    start: int | None = None
    until: int | None = None
    dry_run: bool = False


def retract(spark: SparkSession, settings: Settings, wanted: Retraction) -> dict[str, Any]:
    with locked_lake(spark, settings) as lake:
        before, name, exists = find_source(settings, lake.manifest(), wanted.location)
        # Only its newest reading tells what a file no longer holds.
        if name in {source_name(file.location, settings) for file in freshness.unread_files(settings, before)}:
            before, _ = update_lake(spark, lake, before, settings, lambda _: [])
            if not wanted.dry_run:
                lake.publish(before)
        lost, within = _is_lost(before, name, exists), is_within([(wanted.start or 0, wanted.until or NEVER)])
        folders = before.event_folders()
        rows = read_folders(spark, lake, folders).where(lost) if folders else None
        days = count_rows(rows.where(within)) if rows else {}
        manifest = before
        if rows and not wanted.dry_run:
            manifest = _with_source(before, name, exists, rows.where(~within).count())
            manifest = _without(spark, lake, manifest, settings, lost & within, list(days))
            done = FileChange(time=now_ms(), file=wanted.location, retracted=sum(days.values()))
            lake.publish(manifest.with_changes([done] if days else []))
    events = [sum(day.events for day in each.days.values()) for each in (before, manifest)]
    report = {"file": wanted.location, "dry_run": wanted.dry_run, "rows": sum(days.values())}
    report |= {"events": None if wanted.dry_run else events[0] - events[1], "days": list(map(str, sorted(days)))}
    return report | {"notes": [UNTRACED] * (before.sources[name].rotated and not _is_only_rotated(before, name))}


def _is_lost(manifest: Manifest, name: str, exists: bool) -> Column:
    source = manifest.sources[name]
    own = file_key() == source.file_key
    if _is_only_rotated(manifest, name):
        own |= ~file_key().isin([each.file_key for each in manifest.sources.values()])
    return own & (F.col("source") != source.key) if exists else own


def _is_only_rotated(manifest: Manifest, name: str) -> bool:
    """Whether no other file has rows of unknown source, so that all of those are this file's."""
    return [each for each, source in manifest.sources.items() if source.rotated] == [name]


def _with_source(manifest: Manifest, name: str, exists: bool, left: int) -> Manifest:
    sources = dict(manifest.sources)
    rotated = sources[name].rotated and bool(left or not _is_only_rotated(manifest, name))
    # No file has that size, so one that is put back is read again.
    sources[name] = sources[name].model_copy(
        update={"kept": left, "rotated": rotated} | ({} if exists else {"size": -1})
    )
    if not (exists or left or rotated):
        del sources[name]
    return manifest.model_copy(update={"sources": sources})


def _without(
    spark: SparkSession, lake: Lake, before: Manifest, settings: Settings, dropped: Column, days: list[date]
) -> Manifest:
    manifest = before
    if replaced := partitions_reached(before, settings, [(day, day) for day in days]):
        rows = read_events(spark, lake, replaced).drop("duplicate").where(~dropped)
        rewritten = rewrite_days(spark, lake, before, settings, replaced, rows)
        manifest = rewritten.write(lake, rewritten.counted_in(before))
    if before.remainder and (old := [day for day in days if day < before.horizon]):
        remainder = before.remainder.model_copy(update={"folder": lake.new_folder("events")})
        read_folders(spark, lake, [before.remainder.folder]).where(~dropped).write.parquet(lake.uri(remainder.folder))
        # Such a day cannot be counted again, and later histories must still be rebuilt.
        marked = {day: before.days[day].model_copy(update={"digest": fingerprint(remainder.folder)}) for day in old}
        manifest = manifest.model_copy(update={"remainder": remainder, "days": manifest.days | marked})
    built = before.samples[-1].last_day if before.samples else date.min
    return extend_samples(spark, lake, with_day_states(manifest, before, settings, now_ms()), settings, built)
