"""Count each item's impressions and positives by period, for `signals.item_counts`."""

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F


def item_counts(events: DataFrame, period: Column | str = "day") -> DataFrame:
    return events.groupBy("item_id", period).agg(F.count("*").alias("shown"), F.sum("label").alias("taken"))
