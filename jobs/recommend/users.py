"""Who gets recommendations, with what history."""

from pyspark.sql import DataFrame
from pyspark.sql import functions as F


def user_requests(active: DataFrame, tails: DataFrame, excluded: DataFrame, time: int) -> DataFrame:
    """A row for each of the `active` users. `excluded` has user_id and item_id."""
    behaviour = F.struct("time", "item_id", F.col("label").cast("long").alias("label"))
    known = tails.where(F.col("time") < time).join(active, "user_id", "left_semi")
    histories = known.groupBy("user_id").agg(F.sort_array(F.collect_list(behaviour)).alias("history"))
    left_out = (
        excluded.join(active, "user_id", "left_semi").groupBy("user_id").agg(F.collect_set("item_id").alias("excluded"))
    )
    lists = {"history_items": "history.item_id", "history_times": "history.time", "history_labels": "history.label"}
    joined = active.join(histories, "user_id", "left").join(left_out, "user_id", "left")
    filled = (F.coalesce(column, F.array()).alias(name) for name, column in (lists | {"excluded": "excluded"}).items())
    return joined.select("user_id", *filled)
