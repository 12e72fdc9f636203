"""Read CSV, Parquet and JSON Lines into one frame of text, so that no id ever passes through a number."""

import re
from collections.abc import Iterable, Sequence
from difflib import get_close_matches
from functools import reduce
from urllib.parse import unquote, urlsplit

from pyspark.sql import Column, DataFrame, DataFrameReader, SparkSession
from pyspark.sql import functions as F
from pyspark.sql import types as T

from dinflow.core.errors import InputError
from dinflow.core.lake import Lake
from dinflow.core.settings.data import Table
from dinflow.core.sources import SourceFile
from dinflow.jobs.layouts import Layout, group_by_layout

FILE = "_dinflow_file"
MALFORMED = "_dinflow_malformed"
"""The text of a row that could not be split into its columns, else null."""

JAVA_ENCODINGS = {
    "utf-8-sig": "utf-8",
    "iso8859-1": "iso-8859-1",
    "utf-16-le": "utf-16le",
    "utf-16-be": "utf-16be",
    "utf-32-le": "utf-32le",
    "utf-32-be": "utf-32be",
}


def raw(name: str) -> Column:
    """A column by the user's name for it, which may hold dots or spaces."""
    return F.col(_quoted(name))


def raw_columns(rows: DataFrame) -> list[str]:
    return [name for name in rows.columns if name not in (FILE, MALFORMED)]


def path_of(spark_uri: str) -> str:
    """The path in a file's URI as Spark reports it."""
    return unquote(urlsplit(spark_uri).path)


def read_table(
    spark: SparkSession, files: list[SourceFile], table: Table, section: str, needed: dict[str, str]
) -> DataFrame:
    """Every column as text, with FILE and MALFORMED. `needed` maps a setting to the column it names."""
    frames = []
    for layout, group in group_by_layout(files, table, section).items():
        reader, locations = spark.read, [literal(file.location) for file in group]
        if layout.format == "parquet":
            frame = _parquet(reader, locations, layout)
        elif layout.format == "json":
            frame = _json(reader, locations, table)
        else:
            frame = _csv(reader, locations, layout, table, whole_files=section in ("items", "users"))
        _require(raw_columns(frame), needed, group[0].location, section, layout)
        frames.append(frame)
    if not frames:
        names = dict.fromkeys([*needed.values(), FILE, MALFORMED])
        return spark.range(0).select(*(F.lit(None).cast("string").alias(name) for name in names))
    return reduce(lambda left, right: left.unionByName(right, allowMissingColumns=True), frames)


def read_folders(
    spark: SparkSession, lake: Lake, folders: Iterable[str], schema: T.StructType | None = None
) -> DataFrame:
    return (spark.read.schema(schema) if schema else spark.read).parquet(
        *(literal(lake.uri(folder)) for folder in folders)
    )


def literal(location: str) -> str:
    """Escaped, so that a bracket is no pattern. With `__globPaths__` off, Spark reads n such paths n times each."""
    return re.sub(r"[\\*?\[\]{}]", r"\\\g<0>", location)


def _quoted(name: str) -> str:
    return "`" + name.replace("`", "``") + "`"


def _file() -> Column:
    return F.col("_metadata.file_path").alias(FILE)


def _text_schema(names: Sequence[str]) -> T.StructType:
    return T.StructType([T.StructField(name, T.StringType()) for name in (*names, MALFORMED)])


def _text_reader(reader: DataFrameReader, table: Table) -> DataFrameReader:
    encoding = JAVA_ENCODINGS.get(table.encoding, table.encoding)
    reader = reader.option("columnNameOfCorruptRecord", MALFORMED)
    # With no encoding named, Spark reads UTF-8 and skips a byte order mark in JSON too.
    return reader if encoding == "utf-8" else reader.option("encoding", encoding)


def _csv(reader: DataFrameReader, locations: list[str], layout: Layout, table: Table, whole_files: bool) -> DataFrame:
    quoted = len(layout.separator) == 1
    rows = _text_reader(reader, table).csv(
        locations,
        schema=_text_schema([f"_{position}" for position in range(len(layout.columns))]),
        sep=layout.separator.replace("\\", "\\\\"),
        header=table.columns is None,
        quote='"' if quoted else "",
        escape='"',
        ignoreLeadingWhiteSpace=True,
        ignoreTrailingWhiteSpace=True,
        multiLine=layout.multiline or (whole_files and quoted) or table.encoding.startswith(("utf-16", "utf-32")),
    )
    names: list[str] = []
    for position, name in enumerate(layout.columns):
        repeated = name.lower() in map(str.lower, names)
        names.append(name if name and not repeated else f"{name}_{position}")
    fields = (F.col(f"_{position}").alias(name) for position, name in enumerate(names))
    # A spreadsheet saves an empty row as separators alone.
    return rows.dropna(how="all").select(*fields, MALFORMED, _file())


def _json(reader: DataFrameReader, locations: list[str], table: Table) -> DataFrame:
    reader = _text_reader(reader, table)
    names = raw_columns(reader.json(locations, primitivesAsString=True))
    return reader.json(locations, schema=_text_schema(names)).select("*", _file())


def _parquet(reader: DataFrameReader, locations: list[str], layout: Layout) -> DataFrame:
    rows = reader.parquet(*locations)
    stored = dict(zip(layout.columns, layout.types, strict=True))
    texts = (_as_text(field, stored[field.name]).alias(field.name) for field in rows.schema)
    return rows.select(*texts, F.lit(None).cast("string").alias(MALFORMED), _file())


def _as_text(field: T.StructField, stored_type: str) -> Column:
    value, kind = raw(field.name), field.dataType
    if stored_type == "timestamp[ns]" and isinstance(kind, T.LongType):
        # pandas' default: a wall-clock time, which Spark hands over as a count of nanoseconds.
        elapsed = f"({_quoted(field.name)} div 1000) * INTERVAL '0.000001' SECOND"
        return F.expr(f"TIMESTAMP_NTZ '1970-01-01 00:00:00' + {elapsed}").cast("string")
    if isinstance(kind, T.TimestampType):
        return F.date_format(value, "yyyy-MM-dd'T'HH:mm:ss.SSSSSSXXX")
    if isinstance(kind, T.FloatType | T.DoubleType):
        # A column of whole numbers with a gap in it is often stored as floats, and 7.0 must match the id 7.
        whole = value.try_cast("long")
        return F.when(value == whole, whole.cast("string")).when(~F.isnan(value), value.cast("string"))
    if isinstance(kind, T.ArrayType | T.MapType | T.StructType):
        return F.to_json(value)
    return value.cast("string")


def _require(columns: list[str], needed: dict[str, str], location: str, section: str, layout: Layout) -> None:
    for key, name in needed.items():
        if name.lower() in map(str.lower, columns):
            continue
        mend = f"Mend `{section}.{key}`"
        if close := get_close_matches(name, columns, n=1):
            mend += f": did you mean `{close[0]}`?"
        elif layout.format == "json" and not columns:
            mend = "JSON must come as one object on each line."
        elif layout.format != "csv":
            mend += "."
        elif len(columns) == 1:
            mend = f"Set `{section}.separator`, and `{section}.columns` if the file has no header."
        else:
            mend += f", or set `{section}.columns` if the file has no header."
        found = ", ".join(columns)[:400] or "none"
        raise InputError(f"{location} has no column `{name}`; its columns are: {found}. {mend}")
