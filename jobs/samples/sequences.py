"""Each user's behaviours in order of time, and where each event's history ends in them."""

from typing import Any

from pyspark.sql import Column, DataFrame, Window, WindowSpec
from pyspark.sql import functions as F

from dinflow.lake.manifest import NEVER
from dinflow.settings.data import Samples

BEHAVIOUR = ["user_id", "item_id", "time", "label"]


def behaviours_of(events: DataFrame) -> DataFrame:
    """Turn events into behaviours, each at the time from which it is in histories."""
    known = events.select("user_id", "item_id", F.coalesce("known", "time").alias("time"), "label")
    return known.where(F.col("time") < NEVER)


def tails(behaviours: DataFrame, limits: Samples, end: int) -> DataFrame:
    """The newest behaviours of each user: all of the past that a history from `end` on can reach."""
    # One that is known only after the end must not take the place of one that a request before then needs.
    pending = F.col("time") >= end
    newest_first = Window.partitionBy("user_id", "label").orderBy(pending, F.desc("time"), F.desc("item_id"))
    limit = F.when(F.col("label") == 1, limits.history).otherwise(limits.passed_history)
    ranked = behaviours.select(*BEHAVIOUR, F.row_number().over(newest_first).alias("age"))
    return ranked.where((F.col("age") <= limit) | pending).drop("age")


def same_request(events: DataFrame) -> WindowSpec:
    """A window over one request's rows. It ends with its day, so days do not depend on each other."""
    named = ["day", "request", F.when(F.col("request").isNull(), F.col("time"))]
    keys: list[Any] = named if "request" in events.columns else ["time"]
    return Window.partitionBy("user_id", *keys).rowsBetween(Window.unboundedPreceding, Window.unboundedFollowing)


def at_request_start(name: str, events: DataFrame) -> Column:
    """A rising column's value at the request's first row. With no `request`, its rows share it already."""
    return F.min(name).over(same_request(events)) if "request" in events.columns else F.col(name)


def with_history_ends(events: DataFrame, past: DataFrame) -> DataFrame:
    """The events and their users' other behaviours, whose `day` is null. `past` must have those with a `known`.

    Adds `request_time`, and `taken_end` and `passed_end`: how many behaviours of each kind are strictly earlier.
    """
    active_past = past.join(events.select("user_id"), "user_id", "left_semi")
    behaviours = events.unionByName(active_past, allowMissingColumns=True)
    earlier = Window.partitionBy("user_id").orderBy("time").rangeBetween(Window.unboundedPreceding, -1)
    counted = behaviours.withColumns(
        {
            "taken_end": F.count_if(_is_behaviour(1)).over(earlier).cast("int"),
            "passed_end": F.count_if(_is_behaviour(0)).over(earlier).cast("int"),
        }
    )
    starts = {"request_time": "time", "taken_end": "taken_end", "passed_end": "passed_end"}
    return counted.withColumns({name: at_request_start(own, events) for name, own in starts.items()})


def sequence(label: int) -> Column:
    """An aggregate: the behaviours with this label as (item, time), sorted by time and then item."""
    behaviour = F.when(_is_behaviour(label), F.struct("time", "item_id"))
    ordered = F.sort_array(F.collect_list(behaviour))
    return F.transform(ordered, lambda one: F.struct(one["item_id"].alias("item"), one["time"].alias("time")))


def _is_behaviour(label: int) -> Column:
    return (F.col("label") == label) & F.col("known").isNull()


def history(behaviours: Column, end: Column, limit: int) -> Column:
    length = F.least(end, F.lit(limit))
    return F.slice(behaviours, end - length + 1, length)
