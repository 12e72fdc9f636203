"""Leave out the lists that the service gave to a monitor or a crawler, which nobody saw."""

from pyspark.sql import Column, DataFrame, Window
from pyspark.sql import functions as F

from dinflow.jobs.spark.event_columns import CLICK, SERVED

UNANSWERED = "unanswered"
# Both, since people do pass over a few long lists, or many single items.
LEAST_LISTS, LEAST_ITEMS = 20, 100


def mark_unanswered(rows: DataFrame, anonymous: Column) -> DataFrame:
    """Mark a user's long run of lists without a positive, within one day. For an id of many people, a whole day's."""
    served = F.col("role").eqNullSafe(SERVED) & ~F.col("duplicate")
    positive = (F.col("label") == 1) & ~F.col("role").eqNullSafe(CLICK)
    user_day = Window.partitionBy("user_id", "day")
    so_far = user_day.orderBy("time").rangeBetween(Window.unboundedPreceding, 0)
    last_positive = F.max(F.when(positive, F.col("time")))
    runs = rows.withColumn("since", last_positive.over(so_far)).withColumn("ever", last_positive.over(user_day))
    passed = served & ~F.col("since").eqNullSafe(F.col("time")) & (~anonymous | F.col("ever").isNull())
    run = Window.partitionBy("user_id", "day", "since", "passed")
    numbered = runs.withColumn("passed", passed).withColumn("list", F.dense_rank().over(run.orderBy("request")))
    is_long = (F.max("list").over(run) >= LEAST_LISTS) & (F.count("*").over(run) >= LEAST_ITEMS)
    marked = numbered.withColumn(UNANSWERED, F.col("passed") & is_long)
    return marked.withColumn("duplicate", F.col("duplicate") | F.col(UNANSWERED)).select(*rows.columns)
