"""Times, numbers and labels from text. What cannot be read becomes null."""

import time

from pyspark.sql import Column
from pyspark.sql import functions as F

from dinflow.core.days import DAY_MS
from dinflow.core.time_formats import EARLIEST_MS, FURTHEST_AHEAD_MS, OFFSET, spark_pattern
from dinflow.jobs.spark.zones import from_session_clock

# What a spreadsheet leaves of a long number: six digits.
ROUNDED = r"^-?\d([.,]\d{1,5})?[Ee]\+\d\d$"
DATE = r"^(\d{4}[-/]\d{1,2}[-/]\d{1,2}|\d{8}T\d{6})"
# Forms of ISO 8601 that Spark lacks: the basic one, no seconds before an offset, and a comma before the fraction.
RESPELLINGS = {
    r"^(\d+)/(\d+)/": "$1-$2-",
    r"^(\d{4})(\d\d)(\d\d)T(\d\d)(\d\d)": "$1-$2-$3T$4:$5:",
    r"([T ]\d\d?:\d\d) ?([Z+-])": "$1:00$2",
    ",": ".",
}
# Spark would take BST for Bangladesh, and CST for Chicago.
ZONE_LETTERS = r"\d ?(?!(Z|UTC|GMT)$)[A-Za-z]+$"
COMPACT_DATE = r"^(19|20)\d{6}(\d{6})?$"
BLANK = ("", "\\N")
MISSING = ("", "na", "n/a", "nan", "null", "none", "\\n")


def epoch_milliseconds(text: Column, time_format: str | None = None) -> Column:
    """Parse a date and time, or an epoch number whose size tells its unit."""
    return from_session_clock(_as_spark_reads(F.trim(text), time_format), lacks_offset(text, time_format))


def _as_spark_reads(text: Column, time_format: str | None) -> Column:
    if time_format:
        # Other zones' letters are ambiguous, and stay unreadable.
        text = F.regexp_replace(text, "UTC|GMT", "Z") if "%Z" in time_format else text
        return F.unix_millis(F.try_to_timestamp(text, F.lit(spark_pattern(time_format))))
    count = text.try_cast("decimal(26,6)")
    from_epoch = (
        F.when(count < 10**11, F.floor(count * 1000))
        .when(count < 10**14, F.floor(count))
        .when(count < 10**17, F.floor(count / 1000))
        .otherwise(F.floor(count / 1_000_000))
    )
    dashed = text
    for pattern, replacement in RESPELLINGS.items():
        dashed = F.regexp_replace(dashed, pattern, replacement)
    compact = F.try_to_timestamp(F.rpad(text, 14, "0"), F.lit("yyyyMMddHHmmss"))
    return (
        F.when(text.rlike(DATE), F.when(~text.rlike(ZONE_LETTERS), F.unix_millis(dashed.try_cast("timestamp"))))
        .when(text.rlike(COMPACT_DATE), F.unix_millis(compact))
        .otherwise(from_epoch.try_cast("long"))
    )


def is_possible(moment: Column) -> Column:
    # By the day, so that Spark's compiled code serves again.
    latest = round(time.time() * 1000) // DAY_MS * DAY_MS + FURTHEST_AHEAD_MS
    return moment.isNotNull() & moment.between(EARLIEST_MS, latest)


def is_rounded(text: Column) -> Column:
    return text.contains("+") & text.rlike(ROUNDED)


def lacks_offset(text: Column, time_format: str | None) -> Column:
    if time_format:
        return F.lit("%z" not in time_format.lower())
    text = F.trim(text)
    return (text.rlike(DATE) & ~text.rlike(OFFSET)) | text.rlike(COMPACT_DATE)


def number(text: Column) -> Column:
    """Parse a number. A comma is a decimal mark, but not before three digits: 1,234 may be either."""
    value = F.coalesce(text.try_cast("double"), _with_decimal_comma(text))
    # Spark orders NaN above infinity, so this leaves out both.
    return F.when(F.abs(value) < float("inf"), value)


def _with_decimal_comma(text: Column) -> Column:
    return F.when(text.rlike(r"^-?(\d+,(\d{1,2}|\d{4,})|0,\d{3})$"), F.translate(text, ",", ".").try_cast("double"))


def is_missing(text: Column) -> Column:
    return text.isNull() | F.lower(F.trim(text)).isin(*MISSING)


def is_text(text: Column) -> Column:
    """Whether the text is neither a number nor missing."""
    return ~is_missing(text) & text.try_cast("double").isNull() & _with_decimal_comma(text).isNull()


def is_blank(text: Column) -> Column:
    return text.isNull() | F.trim(text).isin(*BLANK)


def binary(text: Column) -> Column:
    value = number(text)
    return F.when(value.isin(0.0, 1.0), value.cast("int")).otherwise(text.try_cast("boolean").cast("int"))


def feature(text: Column, kind: str) -> Column:
    return number(text) if kind == "number" else F.when(~is_blank(text), text)
