"""CSV as text."""

import csv
import re
from collections.abc import Iterator
from functools import partial

import pyarrow as pa
from pyspark.sql import Column, DataFrame, DataFrameReader, SparkSession
from pyspark.sql import functions as F

from dinflow.jobs.reading.files.columns import FILE, MALFORMED, file_column, text_schema
from dinflow.jobs.reading.files.layouts import Group, Layout
from dinflow.jobs.reading.files.python_reader import read_in_python, text_batches
from dinflow.jobs.reading.files.text import opened
from dinflow.jobs.spark.paths import literal
from dinflow.lake.input_files import SourceFile
from dinflow.settings.data import Table


def read_csv(
    spark: SparkSession,
    reader: DataFrameReader,
    files: list[SourceFile],
    layout: Layout,
    group: Group,
    table: Table,
    section: str,
) -> DataFrame:
    places = [f"_{position}" for position in range(len(layout.columns))]
    if layout.escaped:
        read = partial(_escaped_batches, layout=layout, table=table, section=section)
        rows = read_in_python(spark, files, read, text_schema(places))
    else:
        rows = reader.csv(
            [literal(file.location) for file in files],
            schema=text_schema(places),
            header=table.columns is None,
            sep=layout.separator.replace("\\", "\\\\"),
            quote='"' if layout.quoting != "none" else "",
            escape='"',
            multiLine=layout.quoting == "across lines" or table.is_wide_text,
            ignoreLeadingWhiteSpace=True,
            ignoreTrailingWhiteSpace=True,
        ).select("*", file_column())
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
        FILE,
    )


def _escaped_batches(file: SourceFile, layout: Layout, table: Table, section: str) -> Iterator[pa.RecordBatch]:
    """Read with Python's `csv`, which unlike Spark's reader takes escaped and doubled quotes in one file."""
    width, separator = len(layout.columns), layout.separator

    def fields(row: list[str]) -> list[str | None]:
        malformed = None if len(row) == width else separator.join(row)
        return [*(each.strip() or None for each in [*row, *[""] * width][:width]), malformed]

    with opened(file, table, section, newline="") as stream:
        # A backslash that escapes neither a quote nor a backslash is an ordinary character.
        lines = (re.sub(r'(\\["\\])|(\\)', r"\1\2\2", line.lstrip("\ufeff")) for line in stream)
        read = partial(csv.reader, delimiter=separator, escapechar="\\", skipinitialspace=separator != " ")
        rows = read(lines) if layout.quoting == "across lines" else (next(read([line])) for line in lines)
        yield from text_batches(map(fields, rows), [f"_{place}" for place in range(width)])
