"""Read and write the lake's events."""

from datetime import date

from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F

from dinflow.jobs.spark.event_columns import day_totals, is_within, kept
from dinflow.jobs.spark.paths import read_folders
from dinflow.lake.manifest import Day, Manifest, Partition
from dinflow.lake.storage import Lake

# A late event makes its partition be written again, so a partition stops growing at this size.
PARTITION_EVENTS = 1_000_000


def read_events(spark: SparkSession, lake: Lake, partitions: list[Partition]) -> DataFrame:
    return read_folders(spark, lake, (part.folder for part in partitions))


def rows_between(spark: SparkSession, lake: Lake, manifest: Manifest, first: date, last: date) -> DataFrame:
    """Read the days' rows as they are stored: with copies, clicks and what is excluded."""
    rows = read_events(spark, lake, overlapping(manifest.events, [(first, last)]) or manifest.events[:1])
    if manifest.remainder and first < manifest.remainder.before:
        remainder = read_folders(spark, lake, [manifest.remainder.folder])
        rows = rows.unionByName(remainder.where(~is_within(manifest.excluded)))
    return rows.where(F.col("day").between(first, last))


def events_between(spark: SparkSession, lake: Lake, manifest: Manifest, first: date, last: date) -> DataFrame:
    return kept(rows_between(spark, lake, manifest, first, last))


def count_days(rows: DataFrame) -> dict[date, Day]:
    return {
        row.day: Day(events=row.events, positives=row.positives, digest=row.digest, fingerprint="")
        for row in day_totals(kept(rows)).collect()
    }


def count_rows(rows: DataFrame) -> dict[date, int]:
    return {row.day: row["count"] for row in rows.groupBy("day").count().collect()}


def write_partitions(lake: Lake, rows: DataFrame, sizes: dict[date, int], others: list[Partition]) -> list[Partition]:
    """Write rows as partitions, and return them with the others in order. `sizes` has each day's rows."""
    if not (ranges := _ranges(sizes, others)):
        return others
    folder, starts = lake.new_folder("events"), F.lit([first for first, _ in ranges])
    part = F.size(F.filter(starts, lambda start: start <= F.col("day"))) - 1
    ordered = rows.withColumn("part", part).repartition("part").sortWithinPartitions("part", "time")
    ordered.write.partitionBy("part").parquet(lake.uri(folder))
    written = (
        Partition(first_day=first, last_day=last, folder=f"{folder}/part={index}")
        for index, (first, last) in enumerate(ranges)
    )
    return sorted([*others, *written], key=lambda part: part.first_day)


def overlapping(partitions: list[Partition], ranges: list[tuple[date, date]]) -> list[Partition]:
    return [
        part for part in partitions if any(part.first_day <= end and start <= part.last_day for start, end in ranges)
    ]


def _ranges(days: dict[date, int], others: list[Partition]) -> list[tuple[date, date]]:
    """Cut the days into ranges of bounded size that reach over none of the other partitions."""
    ranges: list[tuple[date, date]] = []
    size = 0
    for day in sorted(days):
        size += days[day]
        if ranges and size <= PARTITION_EVENTS and not any(ranges[-1][1] < part.first_day < day for part in others):
            ranges[-1] = (ranges[-1][0], day)
        else:
            ranges.append((day, day))
            size = days[day]
    return ranges
