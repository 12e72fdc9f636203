"""For each day, how many users it has, and how many of its events are of users and items that are new."""

from datetime import date, timedelta

from pyspark.sql import DataFrame, Window
from pyspark.sql import functions as F

from dinflow.lake.manifest import UserCounts

ITEM_MEMORY = timedelta(days=30)  # an item that has had no event for so long is new again


def daily_user_counts(events: DataFrame, past: DataFrame, counts: DataFrame, first: date) -> dict[date, UserCounts]:
    """Count by day from `first` on. `past` has the tails before it, and `counts` earlier days too."""
    eve = F.lit(first - timedelta(days=1))
    users = events.select("user_id", "day", F.lit(1).alias("shown")).unionByName(
        past.select("user_id", eve.alias("day"), F.lit(0).alias("shown"))
    )
    by_user = users.repartition("user_id").groupBy("user_id", "day").agg(F.sum("shown").alias("shown"))
    new_user = F.lag("day").over(Window.partitionBy("user_id").orderBy("day")).isNull()
    idle = F.datediff("day", F.lag("day").over(Window.partitionBy("item_id").orderBy("day")))
    new_item = F.coalesce(idle > ITEM_MEMORY.days, F.lit(True))
    marked = by_user.select("day", F.lit(1).alias("users"), F.when(new_user, F.col("shown")).alias("by_new_users"))
    marked = marked.unionByName(
        counts.select("day", F.when(new_item, F.col("shown")).alias("of_new_items")), allowMissingColumns=True
    )
    totals = marked.where(F.col("day") >= first).groupBy("day").sum(*UserCounts._fields)
    return {day: UserCounts(*(figure or 0 for figure in figures)) for day, *figures in sorted(totals.collect())}
