"""The columns of the lake's events, and the filters and totals that several jobs need."""

from functools import reduce
from operator import or_

from pyspark.sql import Column, DataFrame, Window
from pyspark.sql import functions as F

from dinflow.jobs.spark.zones import on_session_clock
from dinflow.settings import Settings

# Values of `role`, which is null in the rows of `events.path`.
CLICK, SERVED, POSTED = "click", "served", "posted"


def context_columns(events: DataFrame) -> list[str]:
    return [name for name in events.columns if name.startswith("context_")]


def day_of_time(time: Column, day_lead: int) -> Column:
    return F.to_date(F.timestamp_millis(on_session_clock(time + day_lead)))


def mark_duplicates(events: DataFrame) -> DataFrame:
    """Mark copies of a row. They stay, since another file's copy must stand when one file is corrected."""
    copies = Window.partitionBy("user_id", "item_id", "time", "row_hash").orderBy("source")
    return events.withColumn("duplicate", F.row_number().over(copies) > 1)


def is_within(spans: list[tuple[int, int]]) -> Column:
    """Whether a row's time lies in one of these, each from its start up to but without its end."""
    return reduce(or_, (F.col("time").between(start, until - 1) for start, until in spans), F.lit(False))


def kept(events: DataFrame) -> DataFrame:
    return events.where(~F.col("duplicate")).drop("duplicate", "source", "row_hash", "role")


def is_sample(events: DataFrame) -> Column:
    return ~F.col("history_only").eqNullSafe(True) if "history_only" in events.columns else F.lit(True)


def with_named_requests(events: DataFrame, settings: Settings) -> DataFrame:
    """Drop `request` if the log has none: requests are then told by their times, which is quicker."""
    return events if settings.events.request else events.drop("request")


def day_totals(events: DataFrame) -> DataFrame:
    """For each day of kept events: counts, and a digest that ignores the order of rows and unused columns."""
    content = F.xxhash64(F.to_json(F.struct(*sorted(events.columns))))
    return events.groupBy("day").agg(
        F.count("*").alias("events"),
        F.sum("label").alias("positives"),
        F.sum(content.cast("decimal(38,0)")).cast("string").alias("digest"),
    )
