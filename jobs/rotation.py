"""Tell a file that was corrected from one that grew or was rotated. In doubt, the lake keeps its rows."""

from typing import NamedTuple

from pyspark.sql import DataFrame, Window
from pyspark.sql import functions as F

from dinflow.core.manifest import Source

IDENTITY = ["source", "user_id", "item_id", "time"]


class Overlap(NamedTuple):
    """The events that two readings of a file share."""

    first: int
    share: float
    """Of the old reading's events from `first` on."""


def overlaps(old: DataFrame, new: DataFrame) -> dict[str, Overlap]:
    """By `source`, which must be the same for both readings of a file. Files that share nothing are left out."""
    again = new.select(*IDENTITY, F.lit(True).alias("again")).distinct()
    whole_file = Window.partitionBy("source").rowsBetween(Window.unboundedPreceding, Window.unboundedFollowing)
    first = F.min(F.when(F.col("again"), F.col("time"))).over(whole_file)
    marked = old.select(*IDENTITY).join(again, IDENTITY, "left").withColumn("first", first)
    totals = marked.where(F.col("time") >= F.col("first")).groupBy("source", "first")
    shares = totals.agg((F.count("again") / F.count("*")).alias("share"))
    return {row.source: Overlap(row.first, row.share) for row in shares.collect()}


def replaced_from(old: Source, new: Source, overlap: Overlap | None) -> int | None:
    """The time from which a changed file's old rows give way to its new ones, or None if they all stay."""
    if old.span and old.origin == "feedback":
        return old.span.first  # the service never rotates a file, so what it has lost was erased
    if old.span is None or new.span is None or new.span.first > old.span.middle:
        return None
    # Times alone do not tell: a rotated file may hold a late event from early in its predecessor.
    rewritten = new.rows * 2 >= old.rows and new.span.middle <= old.span.last
    if new.span.last <= old.span.last:
        return old.span.first if overlap or rewritten else None
    if overlap and overlap.share >= 0.5:
        # Grown. If it also shed its oldest rows, the cut may have fallen between rows of one time.
        return old.span.first if old.span.first in (overlap.first, new.span.first) else overlap.first + 1
    return old.span.first if rewritten else None
