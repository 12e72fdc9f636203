"""Times, numbers and labels from text. What cannot be read becomes null."""

from pyspark.sql import Column
from pyspark.sql import functions as F

# 1971 to 2100. A time outside is a zero, a counter or a slip of unit, and would stretch the lake over centuries.
EARLIEST_MS = 31_536_000_000
LATEST_MS = 4_102_444_800_000

DATE = r"^\d{4}[-/]\d{1,2}[-/]\d{1,2}"
COMPACT_DATE = r"^(19|20)\d{6}(\d{6})?$"
OFFSET = r":\d\d(\.\d+)?\s*([A-Za-z]|[+-]\d)"
MISSING = ("", "na", "n/a", "nan", "null", "none", "\\n")


def epoch_milliseconds(text: Column) -> Column:
    """From a date and time, or from an epoch number whose size tells its unit."""
    text = F.trim(text)
    count = text.try_cast("decimal(26,6)")
    from_epoch = (
        F.when(count < 10**11, F.floor(count * 1000))
        .when(count < 10**14, F.floor(count))
        .when(count < 10**17, F.floor(count / 1000))
        .otherwise(F.floor(count / 1_000_000))
    )
    dashed = F.regexp_replace(text, r"^(\d+)/(\d+)/", "$1-$2-")
    compact = F.try_to_timestamp(F.rpad(text, 14, "0"), F.lit("yyyyMMddHHmmss"))
    return (
        F.when(text.rlike(DATE), F.unix_millis(dashed.try_cast("timestamp")))
        .when(text.rlike(COMPACT_DATE), F.unix_millis(compact))
        .otherwise(from_epoch.try_cast("long"))
    )


def lacks_offset(text: Column) -> Column:
    text = F.trim(text)
    return (text.rlike(DATE) & ~text.rlike(OFFSET)) | text.rlike(COMPACT_DATE)


def number(text: Column) -> Column:
    value = text.try_cast("double")
    # Spark orders NaN above infinity, so this leaves out both.
    return F.when(F.abs(value) < float("inf"), value)


def is_missing(text: Column) -> Column:
    return text.isNull() | F.lower(F.trim(text)).isin(*MISSING)


def is_blank(text: Column) -> Column:
    return text.isNull() | (F.trim(text) == "")


def binary(text: Column) -> Column:
    value = text.try_cast("double")
    return F.when(value.isin(0.0, 1.0), value.cast("int")).otherwise(text.try_cast("boolean").cast("int"))


def feature(text: Column, kind: str) -> Column:
    return number(text) if kind == "number" else F.when(~is_blank(text), text)
