"""Parse raw rows into events, and say why a row is rejected."""

from functools import reduce
from operator import or_

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from dinflow.jobs.reading import values
from dinflow.jobs.reading.files.columns import FILE, INEXACT, MALFORMED, raw, raw_columns
from dinflow.jobs.reading.files.text import UNDECODABLE
from dinflow.jobs.reading.labels import LABEL, columns_in, is_column_name, with_label
from dinflow.jobs.spark.event_columns import day_of_time
from dinflow.settings.data import Events

HISTORY_ONLY = "_dinflow_history_only"

BAD_SHAPE = "malformed row"
BAD_TEXT = "undecodable text"
NO_USER = "missing user"
NO_ITEM = "missing item"
NO_REQUEST = "missing request"
BAD_TIME = "unreadable or impossible time"
BAD_LABEL = "label is not 0 or 1"
BAD_NUMBER = "context is not a number"
ROUNDED = "id or time rounded by a spreadsheet"
ROUNDED_FLOAT = "id rounded as a float"
LONG_ID = "id is too long"

LONGEST_ID = 1_000


def needed_columns(events: Events) -> dict[str, str]:
    needed = {"user": events.user, "item": events.item, "time": events.time}
    if events.label and is_column_name(events.label):
        needed["label"] = events.label
    if events.history_only and is_column_name(events.history_only):
        needed["history_only"] = events.history_only
    if events.request:
        needed["request"] = events.request
    return needed | {f"context.{name}": name for name in events.context}


def parse_events(rows: DataFrame, events: Events, day_lead: int, needs_request: bool) -> DataFrame:
    """One row for each raw row. `reason` is null unless it is rejected, and then `text` shows the row."""
    names = sorted(raw_columns(rows), key=str.lower)
    # In lower case, so that a copy of a row is known whichever file's spelling of the header a build saw.
    whole_row = F.to_json(F.struct(*(raw(name).alias(name.lower()) for name in names)))
    used = [*needed_columns(events).values(), *columns_in(events.label or "", rows)]
    marks = []
    if events.history_only:
        rows = with_label(rows, events.history_only, "events.history_only").withColumnRenamed(LABEL, HISTORY_ONLY)
        marks.append(F.col(HISTORY_ONLY).eqNullSafe(1).alias("history_only"))
    timed = with_label(rows, events.label).withColumn(
        "_dinflow_time", values.epoch_milliseconds(raw(events.time), events.time_format)
    )
    time = F.col("_dinflow_time")
    request = values.feature(raw(events.request), "category") if events.request else F.lit(None).cast("string")
    reason = _reason(events, used, time, request.isNull() & F.lit(needs_request))
    context = (values.feature(raw(name), kind) for name, kind in events.context.items())
    return timed.select(
        _user(events).alias("user_id"),
        raw(events.item).alias("item_id"),
        time.alias("time"),
        F.col(LABEL).alias("label"),
        request.alias("request"),
        *marks,
        *(column.alias(f"context_{position}") for position, column in enumerate(context)),
        F.when(values.is_possible(time), day_of_time(time, day_lead)).alias("day"),
        F.xxhash64(whole_row).alias("row_hash"),
        F.lit(None).cast("string").alias("role"),
        F.lit(None).cast("long").alias("known"),
        F.col(FILE).alias("file"),
        values.lacks_offset(raw(events.time), events.time_format).alias("lacks_offset"),
        reason.alias("reason"),
        F.when(reason.isNotNull(), F.coalesce(F.col(MALFORMED), whole_row)).alias("text"),
    )


def accepted(parsed: DataFrame) -> DataFrame:
    return parsed.where(F.col("reason").isNull()).drop("lacks_offset", "reason", "text")


def rejected(parsed: DataFrame) -> DataFrame:
    return parsed.where(F.col("reason").isNotNull()).select("file", "reason", "text", "user_id")


def _guest(events: Events) -> str | None:
    """The entry of `anonymous` that stands for every missing user."""
    return next((user for user in events.anonymous if user.strip() in values.BLANK), None)


def _user(events: Events) -> Column:
    user, guest = raw(events.user), _guest(events)
    return user if guest is None else F.when(values.is_blank(user), guest).otherwise(user)


def _reason(events: Events, used: list[str], time: Column, lacks_request: Column) -> Column:
    ids = [events.user, events.item, *filter(None, [events.request])]
    reason = (
        F.when(F.col(MALFORMED).isNotNull(), BAD_SHAPE)
        .when(F.concat_ws("", *map(raw, used)).contains(UNDECODABLE), BAD_TEXT)
        .when(values.is_blank(raw(events.item)), NO_ITEM)
        .when(values.is_blank(raw(events.user)) & F.lit(_guest(events) is None), NO_USER)
        .when(lacks_request, NO_REQUEST)
        .when(F.greatest(*(F.length(raw(name)) for name in ids)) > LONGEST_ID, LONG_ID)
        .when(reduce(or_, (values.is_rounded(raw(name)) for name in (*ids, events.time))), ROUNDED)
        .when(reduce(or_, (raw(name).endswith(INEXACT) for name in ids)), ROUNDED_FLOAT)
        .when(~values.is_possible(time), BAD_TIME)
        .when(F.col(LABEL).isNull(), BAD_LABEL)
    )
    for name, kind in events.context.items():
        if kind == "number":
            reason = reason.when(values.is_text(raw(name)), BAD_NUMBER)
    return reason
