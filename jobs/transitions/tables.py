"""DRN's transitions: requests with their histories and candidates, each user's returns, and items' hourly counts."""

from pyspark.sql import Column, DataFrame, Window
from pyspark.sql import functions as F

from dinflow.core.days import HOUR_MS
from dinflow.jobs.samples.item_counts import item_counts
from dinflow.jobs.samples.sequences import at_request_start
from dinflow.settings import Settings
from dinflow.signals.transitions import AT_FIRST_VISIT, after_return, faded

# Within so many returns the level meets its cap or fades, so the earlier ones move it by less than 0.001.
REMEMBERED_RETURNS = 20
DAILY_FOR_HOURS = 8 * 24  # before the first request: DRN's window of a week, and a day of staleness
COARSE_HOURS = 30 * 24


def samples_within(users: DataFrame, start: int, until: int) -> DataFrame:
    """Keep the samples within a span, still pointing into one copy of each user's history."""
    wanted = F.filter("samples", lambda sample: (sample["time"] >= start) & (sample["time"] + sample["delay"] < until))
    return users.withColumn("samples", wanted).where(F.size("samples") > 0)


def returns(users: DataFrame, events: DataFrame, start: int, until: int, settings: Settings) -> DataFrame:
    """A row for each request that has samples. With no later visit, the user is `gone` only once the wait is over.

    `next_activeness` is the level at the next visit, or when the user came to count as gone, or else null.
    """
    earlier = F.filter(F.concat("taken.time", "passed.time"), lambda time: time < start)
    newest = F.slice(F.reverse(F.sort_array(F.array_distinct(earlier))), 1, REMEMBERED_RETURNS)
    # In a log of positives, a visit that only repeats the history has no samples, and is a return all the same.
    current = events.where(F.col("time").between(start, until - 1))
    unsampled = current.select("user_id", at_request_start("time", events).alias("time"))
    unsampled = unsampled.unionByName(users.select("user_id", F.explode(newest).alias("time")))
    sampled = users.select("user_id", F.explode("samples.time").alias("time"), F.lit(True).alias("sampled"))
    visits = sampled.unionByName(unsampled, allowMissingColumns=True).repartition("user_id")
    visits = visits.groupBy("user_id", "time").agg(F.max("sampled").alias("sampled"))

    # Each anonymous request is somebody's only one.
    is_anonymous, time = F.col("user_id").isin(settings.events.anonymous), F.col("time")
    in_order = Window.partitionBy("user_id", F.when(is_anonymous, time)).orderBy("time")
    recent = visits.withColumn("recent", F.collect_list("time").over(in_order.rowsBetween(-REMEMBERED_RETURNS, 0)))
    levels = recent.where(time >= start).withColumn("activeness", _level(F.col("recent")))
    gone_after = round(settings.drn.gone_after_hours * HOUR_MS)
    gone = F.lead("time").over(in_order).isNull() & (is_anonymous | (time + gone_after <= until))
    left_at = faded(F.col("activeness"), F.lit(gone_after), F.exp)
    linked = levels.withColumns(
        {"gone": gone, "next_activeness": F.when(gone, left_at).otherwise(F.lead("activeness").over(in_order))}
    )
    next_time = F.lead("time").over(in_order).alias("next_time")
    return linked.where("sampled").select("user_id", "time", "activeness", next_time, "gone", "next_activeness")


def hourly_counts(events: DataFrame, earlier_days: DataFrame, start: int, until: int) -> DataFrame:
    """Count items by `hour`, where -1 is the last before `until`. `earlier_days` has daily counts."""

    def hour(time: Column) -> Column:
        return F.floor((time - until) / HOUR_MS)

    of_day, coarse_before = (
        hour(F.unix_millis(F.col("day").cast("timestamp"))),
        (start - until) // HOUR_MS - DAILY_FOR_HOURS,
    )
    # Only the window of a year reaches that far, and a row for each day would make every model large.
    coarse = coarse_before + F.floor((of_day - coarse_before) / COARSE_HOURS) * COARSE_HOURS
    daily = earlier_days.select(
        "item_id", F.when(of_day < coarse_before, coarse).otherwise(of_day).alias("hour"), "shown", "taken"
    )
    single = item_counts(events.where(F.col("time") < until), hour(F.col("time")).alias("hour"))
    return (
        single.unionByName(daily)
        .groupBy("item_id", "hour")
        .agg(F.sum("shown").alias("shown"), F.sum("taken").alias("taken"))
    )


def _level(times: Column) -> Column:
    """The activeness just after the last of these visits."""

    def visit(state: Column, time: Column) -> Column:
        level = after_return(state["level"], time - state["time"], F.exp, lambda *both: F.least(*map(F.lit, both)))
        return F.struct(level.alias("level"), time.alias("time"))

    first = F.struct(F.lit(AT_FIRST_VISIT).alias("level"), times[0].alias("time"))
    return F.aggregate(F.slice(times, 2, REMEMBERED_RETURNS), first, visit)["level"]
