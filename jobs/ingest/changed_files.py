"""What becomes of a file's rows in the lake when the file has changed. No row leaves on a guess.

A correction often cannot be told from the next window of a rolling export. So a row that the file no longer holds
stays, unless the file is plainly the same export made again.
"""

from collections import Counter
from typing import NamedTuple

from pyspark.sql import Column, DataFrame, Window
from pyspark.sql import functions as F

from dinflow.lake.manifest import Source

SAME_ROW = ["file_key", "user_id", "item_id", "time", "row_hash"]
SAME_EVENT = ["file_key", "user_id", "item_id", "time", "request"]


class RereadCounts(NamedTuple):
    """What a new reading does to a file's rows in the lake."""

    kept: int
    """Of the last reading's: the new one lacks them, and they stay."""
    relabelled: int
    removed: int
    returned: int
    """Of those that were kept before: the new reading has them again."""


def file_key() -> Column:
    return F.substring_index("source", ".", 1)


def without_replaced(
    stored: DataFrame, new: DataFrame, readings: list[tuple[Source, Source]], labelled: bool
) -> tuple[DataFrame, dict[str, RereadCounts]]:
    """The stored rows that stay beside the new ones, and the counts by file key.

    `readings` has each changed file's last reading and its new one. `labelled` says if the files hold the labels.
    """
    others = stored.where(~file_key().isin([last.file_key for last, _ in readings]))
    # The service never rotates a file, so what one has lost was erased.
    if not (readings := [(last, now) for last, now in readings if last.origin != "feedback"]):
        return others, {}
    keys = [last.file_key for last, _ in readings]
    old, new = (rows.withColumn("file_key", file_key()).where(F.col("file_key").isin(keys)) for rows in (stored, new))
    paired = _paired(old, new, F.col("label") if labelled else F.lit(1)).cache()
    fates = paired.groupBy("file_key", "source", "fate").count().collect()
    counts, replaced = {}, []
    for last, now in readings:
        own = [row for row in fates if row.file_key == last.file_key]
        of_last = Counter({row.fate: row["count"] for row in own if row.source == last.key})
        of_earlier = sum(row["count"] for row in own if row.source != last.key and row.fate in ("same", "relabelled"))
        adds = any(row.fate == "added" for row in own)
        again = bool(of_last["missing"]) and last.span == now.span and _is_made_again(old, new, last, now, adds)
        replaced += [last.key] * again
        relabelled = sum(row["count"] for row in own if row.fate == "relabelled")
        missing = of_last["missing"]
        counts[last.file_key] = RereadCounts(missing * (not again), relabelled, missing * again, of_earlier)
    staying = paired.where((F.col("fate") == "missing") & ~F.col("source").isin(replaced))
    return others.unionByName(staying.select(*stored.columns)), counts


def _paired(old: DataFrame, new: DataFrame, label: Column) -> DataFrame:
    """The distinct old rows, whose `fate` is same, relabelled or missing, and the new ones that are `added`.

    Where times are coarse, a view and a purchase can look like one event. So rows pair one to one: first those that
    are equal in every column, then those with the same label, then the rest.
    """
    is_old = F.col("is_old")
    both = old.withColumn("is_old", F.lit(True)).unionByName(
        new.withColumn("is_old", F.lit(False)), allowMissingColumns=True
    )
    rows = both.repartition("user_id", "item_id").dropDuplicates([*SAME_ROW, "is_old"]).withColumn("positive", label)
    rows = rows.withColumn("equal", F.count("*").over(Window.partitionBy(*SAME_ROW)) > 1)

    def has_partner(*alike: str) -> Column:
        place = F.row_number().over(Window.partitionBy(*SAME_EVENT, *alike, "is_old").orderBy("row_hash"))
        olds, news = (F.count_if(side).over(Window.partitionBy(*SAME_EVENT, *alike)) for side in (is_old, ~is_old))
        return place <= F.least(olds, news)

    rows = rows.withColumn("same", F.col("equal") | has_partner("equal", "positive"))
    rows = rows.withColumn("paired", has_partner("same"))
    unpaired = F.when(is_old, "missing").otherwise("added")
    fate = F.when(F.col("same"), "same").when(F.col("paired"), "relabelled").otherwise(unpaired)
    return rows.withColumn("fate", fate).where(is_old | (F.col("fate") == "added"))


def _is_made_again(old: DataFrame, new: DataFrame, last: Source, now: Source, adds: bool) -> bool:
    """For two readings with one span of time: whether the new one has at least half as many rows on each day."""
    before, after = (
        rows.where(F.col("source") == source.key)
        .groupBy("day")
        .agg(F.count_distinct("row_hash").alias("rows"), (F.min("time") < F.max("time")).alias("has_times"))
        .collect()
        for rows, source in ((old, last), (new, now))
    )
    # Where times are whole days, the morning's export and the afternoon's have one span too.
    if adds and not any(each.has_times for each in (*before, *after)):
        return False
    sizes = {each.day: each.rows for each in after}
    return all(2 * sizes.get(each.day, 0) >= each.rows for each in before)
