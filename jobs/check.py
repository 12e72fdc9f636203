"""Read the input as a build would, and count what is in it. The lake is not touched."""

from typing import Any

from pyspark.sql import SparkSession
from pyspark.sql import functions as F

from dinflow.core.errors import InputError
from dinflow.core.settings import Settings
from dinflow.core.sources import list_files
from dinflow.jobs.catalogue import read_catalogue
from dinflow.jobs.events import kept, mark_duplicates
from dinflow.jobs.ingest import take_in
from dinflow.jobs.plan import catalogues
from dinflow.jobs.session import job


def check_input(spark: SparkSession, settings: Settings) -> dict[str, Any]:
    with job(spark, settings):
        files = list_files(settings.events.path, "events.path")
        intake = take_in(spark, files, settings)
        events = kept(mark_duplicates(intake.events)).cache()
        count, users, items, positives, first_day, last_day = events.select(
            F.count("*"),
            F.count_distinct("user_id"),
            F.count_distinct("item_id"),
            F.sum("label"),
            F.min("day"),
            F.max("day"),
        ).collect()[0]
        if not count:
            raise InputError(f"{settings.events.path} holds no events. Add some, or mend `events.path`.")
        outcomes = intake.parsed.groupBy("reason").agg(F.count("*").alias("rows"), F.max("lacks_offset").alias("local"))
        by_reason = {row.reason: row for row in outcomes.collect()}
        reasons = {reason: row.rows for reason, row in by_reason.items() if reason}
        rows = sum(row.rows for row in by_reason.values())

        notes = []
        if by_reason[None].local:
            notes.append(f"Times with no offset are read in {settings.timezone}. Set `timezone` if that is wrong.")
        if settings.sampled:
            notes.append("There is no `events.label`, so every row is a positive and negatives are sampled.")
        elif positives in (0, count):
            notes.append("All rows have the same label, so no model can be trained. Mend `events.label`.")
        for section, table in catalogues(settings).items():
            if table:
                ids = events.select(F.col("item_id" if section == "items" else "user_id").alias("id")).distinct()
                if unknown := ids.join(read_catalogue(spark, table, section), "id", "left_anti").count():
                    notes.append(f"{unknown:,} of the log's {section} are not in `{section}.path`.")
        return {
            "files": len(files),
            "rows": rows,
            "rejected": sum(reasons.values()),
            "duplicates": by_reason[None].rows - count,
            "users": users,
            "items": items,
            "positives": positives,
            "first_day": first_day.isoformat(),
            "last_day": last_day.isoformat(),
            "timezone": settings.timezone,
            "reasons": reasons,
            "notes": notes,
        }
