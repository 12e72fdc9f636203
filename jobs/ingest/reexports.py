"""Count once the events that two files both hold in rows that differ, as when an export gains a column."""

from datetime import date
from itertools import pairwise

from pyspark.sql import DataFrame, Window
from pyspark.sql import functions as F

from dinflow.jobs.ingest.changed_files import file_key

# Two parts of one export also share a few events where times are coarse, and those are distinct.
LEAST_SHARE, LEAST_EVENTS = 0.9, 10
# Late clicks change some labels. If most differ, the files hold two kinds of event, such as views and purchases.
LEAST_SAME_LABEL = 0.5
EVENT = ["day", "user_id", "item_id", "time", "named_request"]


def overlapping_days(rows: DataFrame) -> list[date]:
    """Find the days on which the times of two of the site's files overlap."""
    by_file = rows.where(F.col("role").isNull()).groupBy("day", file_key()).agg(F.min("time"), F.max("time"))
    spans = sorted((day, first, last) for day, _, first, last in by_file.collect())
    return sorted({one[0] for one, other in pairwise(spans) if one[0] == other[0] and other[1] <= one[2]})


def mark_reexported(rows: DataFrame, days: list[date]) -> DataFrame:
    """Mark copies where a file's stretch of a day is nearly all in other files too. A positive one stands."""
    named = rows.withColumns({"file_key": file_key(), "named_request": F.coalesce("request", F.lit(""))})
    own = named.where(F.col("role").isNull() & F.col("day").isin(days))
    in_all = own.groupBy(*EVENT).agg(
        F.count_distinct("row_hash").alias("in_all"),
        (F.min("file_key") != F.max("file_key")).alias("shared"),
        (F.min("label") == F.max("label")).alias("same_label"),
    )
    in_file = own.groupBy(*EVENT, "file_key").agg(F.count_distinct("row_hash").alias("in_file"))
    events = in_file.join(in_all, EVENT, "inner").cache()
    if events.where("in_all > in_file").isEmpty():
        return rows
    file_day, shared_time = Window.partitionBy("file_key", "day"), F.when(F.col("shared"), F.col("time"))
    within = F.col("time").between(F.min(shared_time).over(file_day), F.max(shared_time).over(file_day))
    shared, stretch, whole = (
        F.count_if(each).over(file_day) for each in (F.col("shared"), F.col("within"), F.lit(True))
    )
    is_copy = (shared >= LEAST_SHARE * stretch) & ((shared >= LEAST_EVENTS) | (shared == whole))
    is_copy &= F.count_if(F.col("shared") & F.col("same_label")).over(file_day) >= LEAST_SAME_LABEL * shared
    judged = events.withColumn("within", within).withColumn("copy", is_copy).where("in_all > 1")
    limits = judged.groupBy(*EVENT).agg(F.when(F.bool_or("copy"), F.max("in_file")).alias("limit"))
    place = F.row_number().over(
        Window.partitionBy(*EVENT, "role", "duplicate").orderBy(F.desc("label"), "source", "row_hash")
    )
    surplus = F.col("role").isNull() & F.coalesce(place > F.col("limit"), F.lit(False))
    marked = named.join(limits, EVENT, "left").withColumn("duplicate", F.col("duplicate") | surplus)
    return marked.select(*rows.columns)
