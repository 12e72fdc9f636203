"""Read files of one layout, so that every value arrives as the text it is."""

from collections.abc import Collection
from typing import NamedTuple

from pyspark.sql import DataFrame, SparkSession

from dinflow.jobs.reading.files.columns import MALFORMED
from dinflow.jobs.reading.files.delimited import read_csv
from dinflow.jobs.reading.files.header import plain
from dinflow.jobs.reading.files.json_lines import read_json
from dinflow.jobs.reading.files.layouts import Group, Layout
from dinflow.jobs.reading.files.parquet import read_parquet
from dinflow.lake.input_files import SourceFile
from dinflow.settings.data import Table

JAVA_ENCODINGS = {
    "utf-8-sig": "utf-8",
    "iso8859-1": "iso-8859-1",
    "mac-roman": "x-MacRoman",
    "utf-16-le": "utf-16le",
    "utf-16-be": "utf-16be",
    "utf-32-le": "utf-32le",
    "utf-32-be": "utf-32be",
}


class TableRequest(NamedTuple):
    """What the settings ask of a table. Names are plain."""

    table: Table
    section: str
    wanted: Collection[str]
    ids: Collection[str]


def read_files(
    spark: SparkSession, files: list[SourceFile], layout: Layout, group: Group, asked: TableRequest
) -> DataFrame:
    """Read files of one layout as text, with the columns FILE and MALFORMED."""
    table = asked.table
    if layout.format == "parquet":
        stored = dict(zip(layout.columns, layout.types, strict=False))
        # A query gets bytes as they are, since it may decode them itself.
        ids = [name for name in asked.ids if not (table.query and _is_binary(name, stored))]
        return read_parquet(spark, files, stored, ids, () if table.query else asked.wanted)
    # Folders such as `day=…` must not become columns of Spark's own typing.
    reader = spark.read.options(recursiveFileLookup=True, columnNameOfCorruptRecord=MALFORMED)
    encoding = JAVA_ENCODINGS.get(table.encoding, table.encoding)
    # With no encoding named, Spark reads UTF-8 and skips a byte order mark in JSON too.
    reader = reader if encoding == "utf-8" else reader.option("encoding", encoding)
    if layout.format == "json":
        return read_json(spark, reader, files, table, asked.section)
    return read_csv(spark, reader, files, layout, group, table, asked.section)


def _is_binary(name: str, stored: dict[str, str]) -> bool:
    return any(plain(column) == name and "binary" in kind for column, kind in stored.items())
