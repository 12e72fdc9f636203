"""Read the input as a build would, and tell what is in it. The lake is not touched."""

from datetime import datetime
from typing import Any
from zoneinfo import ZoneInfo

from pyspark.sql import DataFrame, Row, SparkSession
from pyspark.sql import functions as F

from dinflow.core.errors import InputError
from dinflow.jobs.check.leaks import catalogue_leaks, context_leaks
from dinflow.jobs.ingest.attribution import is_unused_impression, label_and_deduplicate
from dinflow.jobs.ingest.monitors import UNANSWERED
from dinflow.jobs.ingest.new_files import read_new_files
from dinflow.jobs.plan.day_choice import MIN_EVENTS
from dinflow.jobs.plan.freshness import catalogues
from dinflow.jobs.plan.log_files import Files, input_files
from dinflow.jobs.reading.catalogue import read_catalogue
from dinflow.jobs.reading.files.text import survey
from dinflow.jobs.reading.float_ids import FLOAT
from dinflow.jobs.reading.values import is_missing
from dinflow.jobs.spark.event_columns import CLICK, context_columns, day_of_time, is_within, kept
from dinflow.jobs.spark.paths import path_of
from dinflow.jobs.spark.session import job
from dinflow.jobs.spark.zones import outdated_rules_note
from dinflow.lake.feedback import NOT_CLICKS, clicks_are_positives
from dinflow.lake.input_files import list_files
from dinflow.settings import Settings

SHOWN_ROWS = 5
SHOWN_FILES = 20


def check_input(spark: SparkSession, settings: Settings) -> dict[str, Any]:
    with job(spark, settings):
        files = input_files(settings)
        new_files = read_new_files(spark, files, settings)
        labelled = label_and_deduplicate(new_files.events, settings, "feedback" in files.values()).cache()
        counts = _count(labelled, settings)
        if not counts.events:
            raise InputError(f"{settings.events.path} holds no events. Add some, or mend `events.path`.")
        outcomes = new_files.parsed.groupBy("reason").agg(
            F.count("*").alias("rows"), F.max("lacks_offset").alias("local")
        )
        by_reason = {row.reason: row for row in outcomes.collect()}
        reasons = {reason: row.rows for reason, row in by_reason.items() if reason}
        notes = _notes(settings, counts, by_reason[None].local) + _last_line_notes(files, settings)
        notes += _id_notes(settings, counts) + outdated_rules_note(spark, settings.timezone, counts.first, counts.last)
        notes += [NOT_CLICKS] * ("feedback" in files.values() and not clicks_are_positives(settings))
        notes += context_leaks(kept(labelled), settings)
        if skipped := _skipped_files(settings):
            names = ", ".join(path.rpartition("/")[2] for path in skipped[:SHOWN_FILES])
            more = f" and {len(skipped) - SHOWN_FILES:,} more" * (len(skipped) > SHOWN_FILES)
            notes.append(f"Skipped, as plainly not of their table's format: {names}{more}.")
        return {
            "files": len(files),
            "skipped": skipped,
            "rows": sum(row.rows for row in by_reason.values()) - counts.clicks - counts.unused,
            "rejected": sum(reasons.values()),
            "duplicates": counts.stored - counts.clicks - counts.unused - counts.excluded - counts.events,
            "forgotten": by_reason[None].rows - counts.stored,
            **{name: counts[name] for name in ("excluded", "clicks", "clicks_without_impression")},
            **{name: counts[name] for name in ("users", "items", "positives", "first_day", "last_day")},
            "timezone": settings.timezone,
            "reasons": reasons,
            "first_events": _first_events(kept(labelled), settings),
            "first_rejected": _first_rejected(new_files.rejects) if reasons else [],
            "notes": notes + _catalogue_notes(spark, kept(labelled), settings),
        }


def _count(labelled: DataFrame, settings: Settings) -> Row:
    is_event, label, day = ~F.col("duplicate"), F.col("label"), day_of_time(F.col("time"), 0)
    is_click, user = F.col("role").eqNullSafe(CLICK), F.col("user_id")
    unused = is_unused_impression(settings) | F.col(UNANSWERED)
    is_own, ids = F.col("role").isNull(), (F.when(~user.isin(settings.events.anonymous), user), F.col("item_id"))
    figures = {
        "stored": F.count("*"),
        "events": F.count_if(is_event),
        "clicks": F.count_if(is_click),
        "clicks_without_impression": F.count_if(is_click & (label == 0)),
        "unused": F.count_if(unused),
        "unanswered": F.count_if(UNANSWERED),
        "excluded": F.count_if(is_within(settings.excluded) & ~is_click & ~unused),
        "users": F.count_distinct(F.when(is_event, F.col("user_id"))),
        "items": F.count_distinct(F.when(is_event, F.col("item_id"))),
        "nobody": F.max(F.when(is_event & is_missing(user) & ~user.isin(settings.events.anonymous), user)),
        "float_id": F.max(F.when(is_own, F.coalesce(*(F.when(each.rlike(FLOAT), each) for each in ids)))),
        "escaped_id": F.max(F.when(is_own, F.coalesce(*(F.when(each.contains('\\"'), each) for each in ids)))),
        "first": F.min("time"),
        "last": F.max("time"),
        "positives": F.count_if(is_event & (label == 1)),
        "first_day": F.min(F.when(is_event, day)).cast("string"),
        "last_day": F.max(F.when(is_event, day)).cast("string"),
    }
    return labelled.select(*(figure.alias(name) for name, figure in figures.items())).collect()[0]


def _first_events(events: DataFrame, settings: Settings) -> list[dict[str, Any]]:
    zone, context = (
        ZoneInfo(settings.timezone),
        dict(zip(settings.events.context, context_columns(events), strict=True)),
    )
    return [
        {"user_id": row.user_id, "item_id": row.item_id}
        | {"time": datetime.fromtimestamp(row.time / 1000, zone).isoformat(" ", "seconds"), "label": row.label}
        | {name: row[column] for name, column in context.items()}
        for row in events.orderBy("time", "user_id", "item_id").take(SHOWN_ROWS)
    ]


def _first_rejected(rejects: DataFrame) -> list[dict[str, str]]:
    return [
        {"file": path_of(row.file), "reason": row.reason, "text": row.text[:300]} for row in rejects.take(SHOWN_ROWS)
    ]


def _notes(settings: Settings, counts: Row, has_local_times: bool) -> list[str]:
    notes = []
    if has_local_times:
        notes.append(f"Times with no offset are read in {settings.timezone}. Set `timezone` if that is wrong.")
    if settings.sampled:
        notes.append("There is no `events.label`, so every row is a positive and negatives are sampled.")
    elif counts.positives in (0, counts.events):
        notes.append("All rows have the same label, so no model can be trained. Mend `events.label` or `clicks`.")
    if counts.nobody:
        notes.append(f"{counts.nobody} counts as one user. If it means nobody, add it to `events.anonymous`.")
    if counts.unanswered:
        notes.append(f"{counts.unanswered:,} of the service's impressions look like a monitor's, and are left out.")
    if counts.events < MIN_EVENTS:
        notes.append(f"Training needs at least {MIN_EVENTS} events.")
    return notes


def _id_notes(settings: Settings, counts: Row) -> list[str]:
    notes = []
    if counts.float_id and not settings.events.float_ids:
        notes.append(
            f"Ids such as {counts.float_id} keep that spelling, because the lake has them so. "
            "To read 1.0 as 1, set `float_ids: whole` for every table."
        )
    if counts.escaped_id and not settings.events.quote_escape:
        notes.append(
            f"The backslash is part of ids such as {counts.escaped_id}. "
            "If it escapes the quote, set `events.quote_escape: backslash`."
        )
    return notes


def _skipped_files(settings: Settings) -> list[str]:
    skipped: list[str] = []
    read: set[str] = set()
    for section, table in {"events": settings.events, "clicks": settings.clicks, **catalogues(settings)}.items():
        if table:
            read |= {file.location for file in list_files(table.path, f"{section}.path", table.format, skipped)}
    return sorted({*skipped} - read)


def _last_line_notes(files: Files, settings: Settings) -> list[str]:
    """Warn if the newest file, which may have been copied too soon, ends within a line."""
    newest = max(
        (file for file, origin in files.items() if origin == "events"), key=lambda file: file.modified, default=None
    )
    if (
        newest
        and newest.read_as(settings.events.format) == "csv"
        and newest.size
        and (lines := survey(newest, settings.events, "events").unended)
    ):
        return [f"No line break ends {newest.location}. See that its last line is whole: {lines[-1][-80:]}"]
    return []


def _catalogue_notes(spark: SparkSession, events: DataFrame, settings: Settings) -> list[str]:
    notes: list[str] = []
    for section, table in catalogues(settings).items():
        if table:
            ids = events.select(F.col("item_id" if section == "items" else "user_id").alias("id"))
            entries = read_catalogue(spark, table, section, notes, settings)
            notes += catalogue_leaks(events, entries, table, section)
            unknown = ids.join(entries, "id", "left_anti")
            count, example = unknown.select(F.count_distinct("id"), F.min("id")).collect()[0]
            if count:
                notes.append(f"{count:,} of the log's {section} are not in `{section}.path`, such as {example}.")
    return notes
