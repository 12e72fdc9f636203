"""How well lists foretold the following day."""

from pyspark.sql import Column, DataFrame, Window
from pyspark.sql import functions as F

AT = 10


def popular_lists(users: DataFrame, popular: list[str], excluded: DataFrame) -> DataFrame:
    """The most-popular list as each user would get it: user_id, item_id, rank."""
    items = F.posexplode(F.lit(popular).cast("array<string>")).alias("place", "item_id")
    offered = users.select("user_id", items).join(excluded, ["user_id", "item_id"], "left_anti")
    return offered.select(
        "user_id", "item_id", F.row_number().over(Window.partitionBy("user_id").orderBy("place")).alias("rank")
    )


def hit_quality(lists: DataFrame, taken: DataFrame) -> dict[str, float]:
    """Mean hit rate and nDCG over the users of `taken`, which has distinct pairs of user_id and item_id."""

    def gain(rank: Column) -> Column:
        return 1 / F.log2(rank + 1)

    ranked = taken.join(lists.where(F.col("rank") <= AT), ["user_id", "item_id"], "left")
    users = ranked.groupBy("user_id").agg(F.count("*").alias("taken"), F.sum(gain(F.col("rank"))).alias("gained"))
    ideal = F.aggregate(
        F.sequence(F.lit(1), F.least("taken", F.lit(AT))), F.lit(0.0), lambda total, rank: total + gain(rank)
    )
    hit, ndcg = F.col("gained").isNotNull().cast("int"), F.coalesce(F.col("gained") / ideal, F.lit(0))
    return users.select(F.avg(hit).alias(f"hit_rate_at_{AT}"), F.avg(ndcg).alias(f"ndcg_at_{AT}")).collect()[0].asDict()
