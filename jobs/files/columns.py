"""The columns of a frame of text, by the user's names for them."""

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F
from pyspark.sql import types as T

FILE = "_dinflow_file"
MALFORMED = "_dinflow_malformed"
"""The text of a row that could not be split into its columns, else null."""


def raw(name: str) -> Column:
    """The name may hold dots or spaces."""
    return F.col(quoted(name))


def raw_columns(rows: DataFrame) -> list[str]:
    return [name for name in rows.columns if name not in (FILE, MALFORMED)]


def quoted(name: str) -> str:
    return "`" + name.replace("`", "``") + "`"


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
