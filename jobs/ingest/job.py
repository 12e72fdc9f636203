"""Bring new and changed files into the lake's events. Nothing is written until `write_events`."""

from datetime import date

from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F

from dinflow.core.days import day_of, now_ms
from dinflow.core.errors import InputError
from dinflow.jobs.ingest.changed_files import RereadCounts, without_replaced
from dinflow.jobs.ingest.new_files import NewFiles, read_new_files
from dinflow.jobs.ingest.rewrite import RewrittenDays, partitions_reached, rewrite_days
from dinflow.jobs.plan import freshness
from dinflow.jobs.plan.log_files import input_files
from dinflow.jobs.plan.source_names import following_moves, source_location, source_name
from dinflow.jobs.reading.float_ids import spellings_in_lake
from dinflow.jobs.spark.event_store import read_events
from dinflow.jobs.spark.paths import read_folders
from dinflow.lake.feedback import clicks_are_positives
from dinflow.lake.manifest import FileChange, Manifest, Source
from dinflow.lake.storage import Lake
from dinflow.settings import Settings


def manifest_to_extend(manifest: Manifest, settings: Settings, lake: Lake) -> Manifest:
    """The manifest, less its events if the settings now read the files differently."""
    present = {source_name(file.location, settings) for file in input_files(settings)}
    manifest, stamp = following_moves(manifest, present), freshness.reading_stamp(settings)
    if manifest.stamps.get("events") == stamp:
        return manifest
    for name, source in manifest.sources.items():
        if source.kept or source.rotated or (source.span and name not in present):
            raise InputError(
                f"`events`, `clicks` or `timezone` has changed, so every file must be read again, but the lake holds "
                f"rows that are no longer in {source_location(name, settings)}. Undo the change, or delete "
                f"{lake.location} to start from the files that are there now. If other files have those rows, you can "
                "also undo the change, move that file away, `dinflow retract` it, and make the change again."
            )
    emptied: dict[str, object] = {"days": {}, "events": [], "remainder": None, "sources": {}, "rejects": []}
    if manifest.remainder:
        emptied |= {"samples": [], "tails": []}
    return manifest.model_copy(update={**emptied, "stamps": manifest.stamps | {"events": stamp}})


def ingest(
    spark: SparkSession, lake: Lake, manifest: Manifest, settings: Settings
) -> tuple[Manifest, tuple[NewFiles, RewrittenDays] | None]:
    """Read new files. Returns the manifest as it will be, and what must be written to make that true."""
    before = manifest_to_extend(manifest, settings, lake)
    files = freshness.unread_files(settings, before)
    if not files and freshness.has_same_event_rules(settings, before):
        return before, None
    new_files = read_new_files(spark, files, settings, before.sources)
    readings = [(before.sources[name], now) for name, now in new_files.sources.items() if name in before.sources]
    terms = {"excluded": settings.excluded, "clicks_are_positives": clicks_are_positives(settings)}
    read = {"sources": before.sources | new_files.sources, "id_spellings": spellings_in_lake(settings)}
    manifest = before.model_copy(update={**read, **terms})
    rows = new_files.events.where(F.col("day") >= manifest.horizon) if manifest.remainder else new_files.events
    if replaced := partitions_reached(manifest, settings, _changed_days(rows, readings, before, settings)):
        stored = read_events(spark, lake, replaced).drop("duplicate")
        staying, counts = without_replaced(stored, rows, readings, labelled=settings.clicks is None)
        rows, manifest = rows.unionByName(staying), _with_counts(manifest, counts, settings)
    rewritten = rewrite_days(spark, lake, manifest, settings, replaced, rows)
    return rewritten.counted_in(manifest), (new_files, rewritten)


def write_events(lake: Lake, manifest: Manifest, new_files: NewFiles, rewritten: RewrittenDays) -> Manifest:
    manifest, rejects = rewritten.write(lake, manifest), list(manifest.rejects)
    if any(source.rejected for source in new_files.sources.values()):
        rows = new_files.rejects
        if rejects:
            # A growing file is read whole each time, and its bad rows must not pile up.
            rows = rows.exceptAll(read_folders(rows.sparkSession, lake, rejects))
        if not rows.isEmpty():
            rejects.append(lake.new_folder("rejects"))
            rows.coalesce(1).write.parquet(lake.uri(rejects[-1]))
    return manifest.model_copy(update={"rejects": rejects})


def _changed_days(
    rows: DataFrame, readings: list[tuple[Source, Source]], before: Manifest, settings: Settings
) -> list[tuple[date, date]]:
    sources = [last for last, _ in readings]
    if before.clicks_are_positives != clicks_are_positives(settings):
        sources += [source for source in before.sources.values() if source.origin == "feedback"]
    spans = [(source.span.first, source.span.last) for source in sources if source.span]
    spans += [(start, until - 1) for start, until in set(before.excluded) ^ set(settings.excluded)]
    lead, zone = settings.day_lead, settings.timezone
    ranges = [(day_of(first + lead, zone), day_of(last + lead, zone)) for first, last in spans]
    return ranges + [(row.day, row.day) for row in rows.select("day").distinct().collect()]


def _with_counts(manifest: Manifest, counts: dict[str, RereadCounts], settings: Settings) -> Manifest:
    sources, changes = dict(manifest.sources), []
    for name, source in manifest.sources.items():
        kept, relabelled, removed, returned = counts.get(source.file_key, (0, 0, 0, 0))
        if kept or returned:
            sources[name] = source.model_copy(update={"kept": source.kept + kept - returned})
        if kept or relabelled or removed:
            file = source_location(name, settings)
            changes.append(FileChange(time=now_ms(), file=file, kept=kept, relabelled=relabelled, removed=removed))
    return manifest.model_copy(update={"sources": sources}).with_changes(changes)
