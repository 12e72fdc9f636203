"""The lake's samples as one flat Parquet file, with the history copied into every row."""

from datetime import date
from pathlib import Path

from pyspark.sql import Column, DataFrame, SparkSession
from pyspark.sql import functions as F

from dinflow.jobs.samples.sequences import history
from dinflow.jobs.spark.one_file import write_one_file
from dinflow.jobs.spark.paths import read_folders
from dinflow.jobs.spark.session import job
from dinflow.lake.storage import Lake
from dinflow.settings import Settings


def flat_samples(users: DataFrame, settings: Settings, start: int, end: int) -> DataFrame:
    """A row for each sample and each of its negatives, from `start` up to `end` in epoch milliseconds."""

    def labelled(behaviours: Column, label: int) -> Column:
        return F.transform(behaviours, lambda one: F.struct(one["time"], one["item"], F.lit(label).alias("label")))

    def with_history(sample: Column) -> Column:
        taken = labelled(history(F.col("taken"), sample["taken_end"], settings.samples.history), 1)
        passed = labelled(history(F.col("passed"), sample["passed_end"], settings.samples.passed_history), 0)
        return sample.withField("history", F.sort_array(F.concat(taken, passed)))

    wanted = F.filter("samples", lambda sample: sample["time"].between(start, end - 1))
    samples = users.select("user_id", F.inline(F.transform(wanted, with_history)))
    candidates = samples.select("*", F.posexplode(F.concat(F.array("item"), "negatives")).alias("place", "item_id"))
    return candidates.select(
        "user_id",
        "item_id",
        (F.col("time") + F.col("delay")).alias("time"),
        F.when(F.col("place") == 0, F.col("label")).otherwise(0).cast("long").alias("label"),
        F.col("history.item").alias("history_items"),
        F.col("history.time").alias("history_times"),
        F.col("history.label").cast("array<long>").alias("history_labels"),
        *(F.col(f"context_{position}").alias(name) for position, name in enumerate(settings.events.context)),
    )


def export_samples(spark: SparkSession, settings: Settings, first: date, last: date, out: Path) -> int:
    """Write the days' samples to one file, and return the number of rows."""
    lake = Lake.of(settings)
    folders = [f"{part.folder}/samples" for part in lake.manifest().samples_between(first, last)]
    with job(spark, settings):
        rows = flat_samples(
            read_folders(spark, lake, folders), settings, settings.start_of(first), settings.end_of(last)
        )
        return write_one_file(rows.orderBy("time", "user_id", F.desc("label"), "item_id"), lake, out)
