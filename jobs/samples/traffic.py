"""Measure the signs of doubled logging, an outage or a bot in each built day."""

from datetime import date

from pyspark.sql import DataFrame, SparkSession, Window
from pyspark.sql import functions as F

from dinflow.jobs.spark.event_columns import is_sample
from dinflow.jobs.spark.event_store import events_between
from dinflow.lake.manifest import NEVER, Manifest, Traffic
from dinflow.lake.storage import Lake
from dinflow.settings import Settings

QUICK_MS = 2_000
EMPTY_HOUR = 0.02  # of the day's mean hour; an outage lets a few events through


def with_traffic(spark: SparkSession, lake: Lake, manifest: Manifest, settings: Settings) -> Manifest:
    if not (missing := [day for day in manifest.built_days() if manifest.days[day].traffic is None]):
        return manifest
    events = events_between(spark, lake, manifest, missing[0], missing[-1])
    measured = traffic(events.where(is_sample(events)), settings.day_lead)
    days = {
        day: manifest.days[day].model_copy(update={"traffic": measured.get(day, Traffic(0, 0, 0, 0))})
        for day in missing
    }
    return manifest.model_copy(update={"days": manifest.days | days})


def traffic(events: DataFrame, day_lead: int) -> dict[date, Traffic]:
    named = events.where(~F.col("known").eqNullSafe(NEVER)).repartition("user_id")
    gap = F.col("time") - F.lag("time").over(Window.partitionBy("user_id", "day", "item_id", "label").orderBy("time"))
    users = named.withColumn("gap", gap).groupBy("user_id", "day")
    by_user = users.agg(
        F.count("gap").alias("repeats"),
        F.count_if(F.col("gap").between(1, QUICK_MS)).alias("quick"),
        F.count("*").alias("events"),
    )
    of_users = by_user.groupBy("day").agg(F.sum("repeats"), F.sum("quick"), F.max("events"))
    by_hour = events.groupBy("day", F.hour(F.timestamp_millis(F.col("time") + day_lead))).count()
    hours = by_hour.groupBy("day").agg(F.collect_list("count").alias("hours"))
    return {
        day: Traffic(repeats or 0, quick or 0, busiest or 0, sum(each >= EMPTY_HOUR * sum(own) / 24 for each in own))
        for day, own, repeats, quick, busiest in hours.join(of_users, "day", "left").collect()
    }
