"""Rows of every origin, in the columns of parsed events."""

from functools import reduce

from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F

from dinflow.jobs.plan.log_files import Files
from dinflow.jobs.reading import values
from dinflow.jobs.reading.events import needed_columns, parse_events
from dinflow.jobs.reading.files.tables import read_table
from dinflow.jobs.reading.float_ids import respelled_ids
from dinflow.jobs.spark.event_columns import CLICK, POSTED, SERVED, day_of_time
from dinflow.jobs.spark.paths import literal
from dinflow.lake.input_files import SourceFile
from dinflow.settings import Settings
from dinflow.settings.data import Clicks, Events

FEEDBACK = (
    "request string, time long, user string, items array<string>, context map<string,string>, clicked array<string>, "
    "item string, label int"
)


def parse_files(spark: SparkSession, files: Files, settings: Settings) -> DataFrame:
    events, clicks, feedback = (
        [file for file, origin in files.items() if origin == wanted] for wanted in ("events", "clicks", "feedback")
    )
    rows = read_table(
        spark,
        events,
        settings.events,
        "events",
        needed_columns(settings.events),
        [settings.events.label, settings.events.history_only],
    )
    ids = {"user_id": settings.events.user, "item_id": settings.events.item, "request": settings.events.request}
    rows = respelled_ids(rows, {column: name for column, name in ids.items() if name}, settings.events, settings)
    parts = [parse_events(rows, settings.events, settings.day_lead, needs_request=settings.clicks is not None)]
    if clicks and settings.clicks:
        parts.append(_clicks(spark, clicks, settings.clicks, settings))
    if feedback:
        parts.append(_feedback(spark, feedback, settings))
    return reduce(lambda left, right: left.unionByName(right, allowMissingColumns=True), parts)


def _clicks(spark: SparkSession, files: list[SourceFile], clicks: Clicks, settings: Settings) -> DataFrame:
    columns = {"request": clicks.request, "item": clicks.item, "time": clicks.time}
    # A click has no user of its own, so its item stands in while it is parsed as an event.
    as_events = Events(user=clicks.item, **clicks.model_dump())
    rows = read_table(spark, files, clicks, "clicks", columns)
    rows = respelled_ids(rows, {"request": clicks.request, "item_id": clicks.item}, clicks, settings)
    parsed = parse_events(rows, as_events, settings.day_lead, needs_request=True)
    return parsed.withColumns({"user_id": F.col("request"), "role": F.lit(CLICK)})


def _feedback(spark: SparkSession, files: list[SourceFile], settings: Settings) -> DataFrame:
    """Parse the service's log. A line that is cut short was never acknowledged, or is read next time."""
    lines = spark.read.json([literal(file.location) for file in files], schema=FEEDBACK, mode="DROPMALFORMED")
    is_posted = F.col("item").isNotNull()
    items = F.coalesce("items", "clicked", F.when(is_posted, F.array("item")))
    rows = lines.select("*", F.col("_metadata.file_path").alias("file"), F.explode(items).alias("item_id"))
    context = (values.feature(F.col("context")[name], kind) for name, kind in settings.events.context.items())
    return rows.select(
        F.coalesce("user", "request").alias("user_id"),
        "item_id",
        "time",
        F.coalesce("label", F.lit(0)).alias("label"),
        "request",
        *(column.alias(f"context_{position}") for position, column in enumerate(context)),
        day_of_time(F.col("time"), settings.day_lead).alias("day"),
        F.when(is_posted, F.xxhash64("label")).otherwise(F.xxhash64("request")).alias("row_hash"),
        F.when(is_posted, POSTED).when(F.col("user").isNull(), CLICK).otherwise(SERVED).alias("role"),
        "file",
    )
