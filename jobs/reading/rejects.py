"""Refuse input that cannot be read as it is, and say what to mend."""

import re

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from dinflow.core.errors import InputError
from dinflow.jobs.reading import events as reasons
from dinflow.jobs.reading.files.text import require_decodable
from dinflow.jobs.reading.labels import is_column_name
from dinflow.jobs.spark.paths import path_of
from dinflow.lake.input_files import SourceFile
from dinflow.settings import Settings
from dinflow.settings.data import Events, Timed

SWAPPABLE = re.compile(r"(?<![\d./-])\d\d?([./-])\d\d?\1\d{2,4}\b")


def refuse_outright(file: SourceFile, found: list[str], settings: Settings, section: str) -> None:
    """Refuse a file for faults of which one row is too many."""
    if reasons.BAD_TEXT in found:
        require_decodable(file, getattr(settings, section), section)
    if reasons.LONG_ID in found:
        raise long_id(file.location, section)


def long_id(location: str, section: str) -> InputError:
    return InputError(
        f"{location} has an id of more than {reasons.LONGEST_ID:,} characters, which is the limit. "
        f"Mend the row, or the columns that `{section}` names."
    )


def refuse_if_too_many(rejects: DataFrame, rejected: int, rows: int, settings: Settings, section: str) -> None:
    limit = settings.events.max_rejected
    if rejected <= limit * rows:
        return
    by_reason = rejects.groupBy("reason").agg(F.count("*").alias("rows"), F.min(F.struct("file", "text")))
    reason, count, (file, text) = by_reason.orderBy(F.desc("rows"), "reason").collect()[0]
    example = " ".join(text.split())[:200]
    raise InputError(
        f"{rejected:,} of {rows:,} rows are rejected, more than `events.max_rejected` ({limit:g}) allows. "
        f"The commonest cause, in {count:,}: {reason}, as in {path_of(file)}: {example}. "
        + _mend(reason, text, getattr(settings, section), section)
    )


def _mend(reason: str, text: str, table: Timed, section: str) -> str:
    label = table.label if isinstance(table, Events) else None
    if reason == reasons.BAD_LABEL and label and is_column_name(label):
        return f'For ratings, counts or words, make `events.label` a condition, such as "{label} >= 4".'
    if reason == reasons.BAD_TIME and table.time_format:
        return f"The times must match `{section}.time_format`, {table.time_format}, and lie from 1990 to a year ahead."
    if reason == reasons.BAD_TIME and (date := SWAPPABLE.search(text)):
        orders = (date[1].join(order) for order in (("%d", "%m", "%Y"), ("%m", "%d", "%Y")))
        return (
            f"Day and month could be swapped in {date[0]}, so state `{section}.time_format`, "
            f"""such as {" or ".join(f'"{order} %H:%M:%S"' for order in orders)}."""
        )
    return {
        reasons.BAD_SHAPE: f"Mend the rows, `{section}.separator`, `{section}.quote_escape` or `{section}.columns`.",
        reasons.BAD_TEXT: "The file holds the character U+FFFD, so an earlier program misread it. Export it again.",
        reasons.NO_USER: 'Mend the rows or `events.user`. If they are guests, add "" to `events.anonymous`.',
        reasons.NO_ITEM: f"Mend the rows or `{section}.item`.",
        reasons.NO_REQUEST: "With `clicks`, every row of both tables needs its request.",
        reasons.ROUNDED: "Its digits are lost. Export the file again, with that column as text.",
        reasons.ROUNDED_FLOAT: "Its last digits are lost. Export the file again, with ids as integers or text.",
        reasons.BAD_TIME: f"`{section}.time` must hold epoch times, or text like 2024-05-31 18:30:00, from 1990 to a "
        f"year ahead. For another form, state `{section}.time_format`.",
        reasons.BAD_LABEL: "`events.label` must come out true or false; wrap it in coalesce(..., false) for gaps.",
        reasons.BAD_NUMBER: "Write numbers as 1234.5, or make the column a category in `events.context`.",
    }[reason]
