"""Refuse input of which too much is unreadable, and say what to mend."""

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from dinflow.core.errors import InputError
from dinflow.core.settings.data import Events
from dinflow.jobs import events as reasons
from dinflow.jobs.labels import is_column_name
from dinflow.jobs.reading import path_of


def refuse_if_too_many(rejects: DataFrame, rejected: int, rows: int, events: Events, section: str) -> None:
    if rejected <= events.max_rejected * rows:
        return
    by_reason = rejects.groupBy("reason").agg(F.count("*").alias("rows"), F.min(F.struct("file", "text")))
    reason, count, (file, text) = by_reason.orderBy(F.desc("rows"), "reason").collect()[0]
    example = " ".join(text.split())[:200]
    raise InputError(
        f"{rejected:,} of {rows:,} rows are rejected, more than `events.max_rejected` ({events.max_rejected:g}) "
        f"allows. The commonest cause, in {count:,}: {reason}, as in {path_of(file)}: {example}. "
        + _mend(reason, events).replace("`events.", f"`{section}.")
    )


def _mend(reason: str, events: Events) -> str:
    if reason == reasons.BAD_LABEL and is_column_name(events.label or ""):
        return f'For ratings, counts or words, make `events.label` a condition, such as "{events.label} >= 4".'
    return {
        reasons.BAD_SHAPE: "Mend the rows, `events.separator` or `events.columns`.",
        reasons.BAD_TEXT: f"Set `events.encoding` to the file's, which is not {events.encoding}.",
        reasons.NO_USER: "Mend the rows or `events.user`.",
        reasons.NO_ITEM: "Mend the rows or `events.item`.",
        reasons.NO_REQUEST: "With `clicks`, every row of both tables needs its request.",
        reasons.BAD_TIME: "`events.time` must hold epoch times, or text like 2024-05-31 18:30:00, from 1971 to 2099.",
        reasons.BAD_LABEL: "`events.label` must come out true or false; wrap it in coalesce(..., false) for gaps.",
        reasons.BAD_NUMBER: "Mend the rows, or make the column a category in `events.context`.",
    }[reason]
