"""How often each item was shown and taken on each day."""

from pyspark.sql import DataFrame
from pyspark.sql import functions as F


def item_statistics(events: DataFrame) -> DataFrame:
    return events.groupBy("item_id", "day").agg(F.count("*").alias("shown"), F.sum("label").alias("taken"))
