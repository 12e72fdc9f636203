"""Spark's readers of CSV, Parquet and JSON Lines, set so that every value arrives as the text it is."""

from collections.abc import Sequence

from pyspark.sql import Column, DataFrame, DataFrameReader, SparkSession
from pyspark.sql import functions as F
from pyspark.sql import types as T

from dinflow.core.settings.data import Table
from dinflow.core.sources import SourceFile
from dinflow.jobs.files.columns import FILE, MALFORMED, as_text, quoted, raw_columns
from dinflow.jobs.files.layouts import Group, Layout
from dinflow.jobs.paths import literal

JAVA_ENCODINGS = {
    "utf-8-sig": "utf-8",
    "iso8859-1": "iso-8859-1",
    "mac-roman": "x-MacRoman",
    "utf-16-le": "utf-16le",
    "utf-16-be": "utf-16be",
    "utf-32-le": "utf-32le",
    "utf-32-be": "utf-32be",
}


def read_files(spark: SparkSession, files: list[SourceFile], layout: Layout, group: Group, table: Table) -> DataFrame:
    """With FILE and MALFORMED."""
    # Folders such as `day=…` must not become columns of Spark's own typing.
    reader, locations = spark.read.option("recursiveFileLookup", True), [literal(file.location) for file in files]
    if layout.format == "parquet":
        return _parquet(reader, locations, layout)
    encoding, reader = (
        JAVA_ENCODINGS.get(table.encoding, table.encoding),
        reader.option("columnNameOfCorruptRecord", MALFORMED),
    )
    # With no encoding named, Spark reads UTF-8 and skips a byte order mark in JSON too.
    reader = reader if encoding == "utf-8" else reader.option("encoding", encoding)
    return _json(reader, locations) if layout.format == "json" else _csv(reader, locations, layout, group, table)


def _file() -> Column:
    return F.col("_metadata.file_path").alias(FILE)


def _text_schema(names: Sequence[str]) -> T.StructType:
    return T.StructType([T.StructField(name, T.StringType()) for name in (*names, MALFORMED)])


def _csv(reader: DataFrameReader, locations: list[str], layout: Layout, group: Group, table: Table) -> DataFrame:
    places = [f"_{position}" for position in range(len(layout.columns))]
    rows = reader.csv(
        locations,
        schema=_text_schema(places),
        sep=layout.separator.replace("\\", "\\\\"),
        header=table.columns is None,
        quote='"' if layout.quoting != "none" else "",
        escape='"',
        ignoreLeadingWhiteSpace=True,
        ignoreTrailingWhiteSpace=True,
        multiLine=layout.quoting == "across lines" or table.is_wide_text,
    )
    line = F.concat_ws(layout.separator, *places)

    def among(known: set[tuple[str, ...]]) -> Column:
        # The first field is quicker to compare, and settles nearly every row.
        first = F.coalesce("_0", F.lit("")).isin([row[0] for row in known])
        return first & line.isin([layout.separator.join(filter(None, row)) for row in known])

    names: list[str] = []
    for position, name in enumerate(layout.columns):
        repeated = name.lower() in map(str.lower, names)
        names.append(name if name and not repeated else f"{name}_{position}")
    malformed = F.when(among(group.cut_off), line).otherwise(F.col(MALFORMED)) if group.cut_off else F.col(MALFORMED)
    # A spreadsheet saves an empty row as separators alone.
    data = rows.where(F.coalesce(*places).isNotNull() & ~among(group.headings))
    return data.select(
        *(F.col(place).alias(name) for place, name in zip(places, names, strict=True)),
        malformed.alias(MALFORMED),
        _file(),
    )


def _json(reader: DataFrameReader, locations: list[str]) -> DataFrame:
    names = raw_columns(reader.json(locations, primitivesAsString=True))
    return reader.json(locations, schema=_text_schema(names)).select("*", _file())


def _parquet(reader: DataFrameReader, locations: list[str], layout: Layout) -> DataFrame:
    rows, stored = reader.parquet(*locations), dict(zip(layout.columns, layout.types, strict=False))

    def text(field: T.StructField) -> Column:
        if stored[field.name] == "timestamp[ns]" and isinstance(field.dataType, T.LongType):
            # pandas' default: a wall-clock time, which Spark hands over as a count of nanoseconds.
            elapsed = f"({quoted(field.name)} div 1000) * INTERVAL '0.000001' SECOND"
            return F.expr(f"TIMESTAMP_NTZ '1970-01-01 00:00:00' + {elapsed}").cast("string")
        return as_text(field)

    texts = (text(field).alias(field.name) for field in rows.schema)
    return rows.select(*texts, F.lit(None).cast("string").alias(MALFORMED), _file())
