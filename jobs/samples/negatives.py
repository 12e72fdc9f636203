"""The negative sampler, for a log of positives.

A negative is the item of a hash-chosen event among the last `negative_pool` positives of all users that are
strictly earlier than the request. So it is reproducible, live at the time, and drawn by popularity.
"""

from pyspark.sql import Column, DataFrame, Window
from pyspark.sql import functions as F

from dinflow.jobs.samples.sequences import BEHAVIOUR, at_request_start, same_request
from dinflow.settings.data import Samples

# Draws for each negative wanted, since some will be the user's own items.
OVERDRAW = 3


def with_draws(events: DataFrame, earlier: DataFrame, limits: Samples) -> DataFrame:
    """Adds `drawn`: items in the order of drawing, without those of the event's own request.

    `earlier` is whole days of events before these, at least `negative_pool` of them or else all there are.
    """
    past = earlier.select(*BEHAVIOUR, "day", F.lit(True).alias("past"))
    numbered = _numbered(events.unionByName(past, allowMissingColumns=True))
    pool = limits.negative_pool
    placed = numbered.where(F.col("past").isNull()).select(
        *events.columns, at_request_start("earlier", events).alias("earlier")
    )
    # Worked out here, where Spark compiles it, and not once for each draw in a lambda, which it interprets.
    block = F.floor(F.col("earlier") / pool)
    event = F.struct(
        *events.columns,
        F.xxhash64("user_id", "item_id", "time").alias("seed"),
        (F.col("earlier") - 1 - F.greatest(block - 1, F.lit(0)) * pool).cast("int").alias("newest"),
        F.least("earlier", F.lit(pool)).alias("reach"),
    )
    # Events meet their pool a block at a time. A join for each draw would shuffle a dozen rows for each event.
    blocks = placed.groupBy(block.alias("block")).agg(F.collect_list(event).alias("events"))

    def drawn_for(event: Column) -> Column:
        def draw(number: Column) -> Column:
            back = F.pmod(F.xxhash64(event["seed"], number), event["reach"]).cast("int")
            return F.get(F.col("pool"), event["newest"] - back)

        draws = F.transform(F.sequence(F.lit(1), F.lit(limits.negatives * OVERDRAW)), draw)
        return event.withField("drawn", F.when(event["reach"] > 0, draws).otherwise(F.array()))

    drawn = blocks.join(_pools(numbered, pool), "block", "inner").select(F.inline(F.transform("events", drawn_for)))
    own = drawn.repartition("user_id").withColumn("own", F.collect_set("item_id").over(same_request(events)))
    others = F.when(F.size("own") == 1, F.array_remove("drawn", F.col("item_id")))
    return own.select(*events.columns, others.otherwise(without(F.col("drawn"), F.col("own"))).alias("drawn"))


def without(items: Column, unwanted: Column) -> Column:
    """Remove items from a list. Unlike `array_except`, this keeps repeats, and so popularity."""
    return F.filter(items, lambda item: ~F.array_contains(unwanted, item))


def _numbered(events: DataFrame) -> DataFrame:
    """Adds `position` in the whole log, and how many events are strictly `earlier`, with no sort on one core."""
    before = Window.partitionBy(F.lit(0)).orderBy("day").rowsBetween(Window.unboundedPreceding, -1)
    starts = (
        events.groupBy("day").count().select("day", F.coalesce(F.sum("count").over(before), F.lit(0)).alias("start"))
    )
    in_day = Window.partitionBy("day")
    # Where times are whole days, an order by id would fill the pool with the highest ids.
    shuffled = F.crc32(F.concat_ws(" ", "user_id", "item_id").cast("binary"))
    return events.join(F.broadcast(starts), "day", "inner").withColumns(
        {
            "position": F.col("start") + F.row_number().over(in_day.orderBy("time", shuffled, "item_id")) - 1,
            "earlier": F.col("start") + F.rank().over(in_day.orderBy("time")) - 1,
        }
    )


def _pools(numbered: DataFrame, pool: int) -> DataFrame:
    """For each block of `pool` positions, the items of the block before it and then its own."""
    own = F.floor(F.col("position") / pool)
    members = numbered.select(F.explode(F.array(own, own + 1)).alias("block"), "position", "item_id")
    ordered = F.sort_array(F.collect_list(F.struct("position", "item_id")))
    return members.groupBy("block").agg(ordered["item_id"].alias("pool"))
