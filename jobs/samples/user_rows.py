"""Samples: one row for each user, whose candidates point into the user's sequences."""

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from dinflow.core.days import HOUR_MS
from dinflow.jobs.samples.negatives import with_draws, without
from dinflow.jobs.samples.sequences import history, sequence, with_history_ends
from dinflow.jobs.spark.event_columns import context_columns
from dinflow.lake.manifest import NEVER
from dinflow.settings.data import Samples


def logged_samples(events: DataFrame, past: DataFrame) -> DataFrame:
    """Build samples from a labelled log, one for each event. `past` is the users' earlier tails."""
    return _by_user(events.withColumn("drawn", F.array().cast("array<string>")), past)


def sampled_samples(events: DataFrame, past: DataFrame, earlier: DataFrame, limits: Samples) -> DataFrame:
    """Build samples from a log of positives, each with its negatives. One that has none is left out."""
    users = _by_user(with_draws(events, earlier, limits), past)

    def with_negatives(sample: Column) -> Column:
        drawn = sample["negatives"]
        if limits.repeats:
            return sample.withField("negatives", F.slice(drawn, 1, limits.negatives))
        seen = history(F.col("taken"), sample["taken_end"], limits.history)["item"]
        # An array of one binds the history to a name, so that it is sliced once and not for each draw.
        unseen = F.transform(
            F.array(seen),
            # Were repeats samples while negatives never are repeats, "seen before" would give the label away.
            lambda items: F.when(~F.array_contains(items, sample["item"]), without(drawn, items)),
        )[0]
        return sample.withField("negatives", F.slice(unseen, 1, limits.negatives))

    samples = F.filter(F.transform("samples", with_negatives), lambda sample: F.size(sample["negatives"]) > 0)
    return users.withColumn("samples", samples)


def _by_user(events: DataFrame, past: DataFrame) -> DataFrame:
    context = context_columns(events)
    fields = F.struct(
        F.col("request_time").alias("time"),
        (F.col("time") - F.col("request_time")).alias("delay"),
        F.col("item_id").alias("item"),
        "label",
        "taken_end",
        "passed_end",
        F.col("drawn").alias("negatives"),
        *context,
    )
    samples = F.sort_array(F.collect_list(F.when(F.col("day").isNotNull(), fields)))
    # An anonymous id has no history to share, and may have a large part of the log.
    anonymous_hour = F.when(F.col("known") == NEVER, F.floor(F.col("request_time") / HOUR_MS))
    by_user = with_history_ends(events, past).groupBy("user_id", anonymous_hour.alias("hour"))
    return by_user.agg(sequence(1).alias("taken"), sequence(0).alias("passed"), samples.alias("samples")).drop("hour")
