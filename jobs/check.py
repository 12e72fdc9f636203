"""Read the input as a build would, and count what is in it. The lake is not touched."""

from typing import Any

from pyspark.sql import SparkSession
from pyspark.sql import functions as F

from dinflow.core.errors import InputError
from dinflow.core.settings import Settings
from dinflow.jobs.attribution import settle
from dinflow.jobs.catalogue import read_catalogue
from dinflow.jobs.events import CLICK, SERVED, day_of_time, is_within, kept
from dinflow.jobs.ingest import take_in
from dinflow.jobs.origins import input_files
from dinflow.jobs.plan import catalogues
from dinflow.jobs.session import job


def check_input(spark: SparkSession, settings: Settings) -> dict[str, Any]:
    with job(spark, settings):
        files = input_files(settings)
        intake = take_in(spark, files, settings)
        settled = settle(intake.events, settings, "feedback" in files.values()).cache()
        events, day = kept(settled), day_of_time(F.col("time"), 0)
        count, users, items, positives, first_day, last_day = events.select(
            F.count("*"),
            F.count_distinct("user_id"),
            F.count_distinct("item_id"),
            F.sum("label"),
            F.min(day),
            F.max(day),
        ).collect()[0]
        if not count:
            raise InputError(f"{settings.events.path} holds no events. Add some, or mend `events.path`.")
        outcomes = intake.parsed.groupBy("reason").agg(F.count("*").alias("rows"), F.max("lacks_offset").alias("local"))
        by_reason = {row.reason: row for row in outcomes.collect()}
        reasons = {reason: row.rows for reason, row in by_reason.items() if reason}
        rows = sum(row.rows for row in by_reason.values())
        by_role = {(row.role, row.label): row["count"] for row in settled.groupBy("role", "label").count().collect()}
        stray, clicks = by_role.get((CLICK, 0), 0), by_role.get((CLICK, 0), 0) + by_role.get((CLICK, 1), 0)
        passed_over = by_role.get((SERVED, 0), 0) if settings.sampled else 0

        stored = sum(by_role.values())
        excluded = (
            settled.where(is_within(settings.excluded) & ~F.col("role").eqNullSafe(CLICK))
            if settings.excluded
            else None
        )
        excluded_rows = excluded.count() if excluded else 0

        notes = []
        if by_reason[None].local:
            notes.append(f"Times with no offset are read in {settings.timezone}. Set `timezone` if that is wrong.")
        if settings.sampled:
            notes.append("There is no `events.label`, so every row is a positive and negatives are sampled.")
        elif positives in (0, count):
            notes.append("All rows have the same label, so no model can be trained. Mend `events.label` or `clicks`.")
        for section, table in catalogues(settings).items():
            if table:
                ids = events.select(F.col("item_id" if section == "items" else "user_id").alias("id")).distinct()
                if unknown := ids.join(read_catalogue(spark, table, section), "id", "left_anti").count():
                    notes.append(f"{unknown:,} of the log's {section} are not in `{section}.path`.")
        return {
            "files": len(files),
            "rows": rows - clicks - passed_over,
            "rejected": sum(reasons.values()),
            "duplicates": stored - clicks - passed_over - excluded_rows - count,
            "excluded": excluded_rows,
            "forgotten": by_reason[None].rows - stored,
            "clicks": clicks,
            "clicks_without_impression": stray,
            "users": users,
            "items": items,
            "positives": positives,
            "first_day": first_day.isoformat(),
            "last_day": last_day.isoformat(),
            "timezone": settings.timezone,
            "reasons": reasons,
            "notes": notes,
        }
