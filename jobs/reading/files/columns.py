"""The columns of a frame of text, by the user's names for them."""

from collections.abc import Sequence

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F
from pyspark.sql import types as T

FILE = "_dinflow_file"
MALFORMED = "_dinflow_malformed"
"""The text of a row that could not be split into its columns, else null."""
INEXACT = " (rounded)"
"""Follows an id that was kept in a float too small for its digits."""
EXACT_IN_A_DOUBLE = 2**53


def raw(name: str) -> Column:
    """Select a column whose name may hold dots or spaces."""
    return F.col(quoted(name))


def raw_columns(rows: DataFrame) -> list[str]:
    return [name for name in rows.columns if name not in (FILE, MALFORMED)]


def quoted(name: str) -> str:
    return "`" + name.replace("`", "``") + "`"


def file_column() -> Column:
    return F.col("_metadata.file_path").alias(FILE)


def text_schema(names: Sequence[str]) -> T.StructType:
    return T.StructType([T.StructField(name, T.StringType()) for name in (*names, MALFORMED)])


def as_id(field: T.StructField, is_half: bool = False) -> Column:
    """Convert an id to text, and other bytes to hexadecimal. `is_half` is for a 16-bit float."""
    value, kind, text = raw(field.name), field.dataType, as_text(field)
    if isinstance(kind, T.BinaryType):
        return F.when(F.is_valid_utf8(text), text).otherwise(F.lower(F.hex(value)))
    if isinstance(kind, T.FloatType | T.DoubleType):
        exact = 2**11 if is_half else 2**24 if isinstance(kind, T.FloatType) else EXACT_IN_A_DOUBLE
        return F.when(F.abs(value) >= exact, F.concat(text, F.lit(INEXACT))).otherwise(text)
    return text


def as_text(field: T.StructField) -> Column:
    value, kind = raw(field.name), field.dataType
    if isinstance(kind, T.TimestampType):
        return F.date_format(value, "yyyy-MM-dd'T'HH:mm:ss.SSSSSSXXX")
    if isinstance(kind, T.FloatType | T.DoubleType):
        # A column of whole numbers with a gap in it is often stored as floats, and 7.0 must match the id 7.
        whole = value.try_cast("long")
        return F.when(value == whole, whole.cast("string")).when(~F.isnan(value), value.cast("string"))
    if isinstance(kind, T.ArrayType | T.MapType | T.StructType):
        return F.to_json(value)
    return value.cast("string")
