"""A table of the settings as one frame of text, so that no id ever passes through a number."""

import re
from collections.abc import Sequence
from difflib import get_close_matches
from functools import reduce
from urllib.parse import quote

from pyspark.errors import AnalysisException
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F

from dinflow.core.errors import InputError
from dinflow.jobs.reading.files.columns import FILE, MALFORMED, raw_columns
from dinflow.jobs.reading.files.formats import TableRequest, read_files
from dinflow.jobs.reading.files.header import plain
from dinflow.jobs.reading.files.layouts import Layout, group_by_layout
from dinflow.jobs.reading.files.query import cause_of, reshaped
from dinflow.lake.input_files import SourceFile
from dinflow.settings.data import Table

ID_KEYS = ("user", "item", "request", "id")


def read_table(
    spark: SparkSession,
    files: list[SourceFile],
    table: Table,
    section: str,
    needed: dict[str, str],
    conditions: Sequence[str | None] = (),
) -> DataFrame:
    """Read a table as text, with FILE and MALFORMED. `needed` maps settings to the columns they name."""
    spoken = (
        _names_in(table.query)
        if table.query
        else [*needed.values(), *filter(None, conditions), *_names_in(*conditions)]
    )
    ids = {plain(needed[key]) for key in ID_KEYS if key in needed}
    asked, frames = TableRequest(table, section, set(map(plain, spoken)), ids), []
    for layout, group in group_by_layout(files, table, section, asked.wanted).items():
        for together in [[file] for file in group.files] if table.query else [group.files]:
            try:
                rows = _respelled(_with_folders(read_files(spark, together, layout, group, asked), layout), spoken)
            except AnalysisException as error:
                raise InputError(f"Spark cannot read {together[0].location}: {cause_of(error)}") from error
            rows = reshaped(rows, table.query, together[0], section, ids) if table.query else rows
            _require(raw_columns(rows), needed, together[0].location, section, None if table.query else layout)
            frames.append(rows)
    if not frames:
        names = dict.fromkeys([*needed.values(), FILE, MALFORMED])
        return spark.range(0).select(*(F.lit(None).cast("string").alias(name) for name in names))
    while len(frames) > 1:
        # In pairs, because each union analyses all that it joins.
        frames = [reduce(_union, frames[place : place + 2]) for place in range(0, len(frames), 2)]
    return frames[0]


def _union(left: DataFrame, right: DataFrame) -> DataFrame:
    return left.unionByName(right, allowMissingColumns=True)


def _names_in(*codes: str | None) -> list[str]:
    """Every word that may be a column."""
    words = (re.findall(r"`([^`]+)`|'[^']*'|\b([^\W\d]\w*)\b(?!\s*\()", code) for code in codes if code)
    return [name for found in words for pair in found for name in pair if name]


def _with_folders(rows: DataFrame, layout: Layout) -> DataFrame:
    for name in layout.folders:
        if plain(name) not in map(plain, rows.columns):
            # Escaped once in the folder's name, and again in the URI.
            value = F.regexp_extract(
                F.replace(F.col(FILE), F.lit("+"), F.lit("%2B")), rf".*/\Q{quote(name)}\E=([^/]*)/", 1
            )
            once = F.url_decode(value)
            text = F.coalesce(F.try_url_decode(F.replace(once, F.lit("+"), F.lit("%2B"))), once)
            rows = rows.withColumn(name, F.nullif(text, F.lit("__HIVE_DEFAULT_PARTITION__")))
    return rows


def _respelled(rows: DataFrame, names: list[str]) -> DataFrame:
    """Rename columns that differ from a wanted name only in spaces or dashes."""
    columns = rows.columns
    for name in names:
        alike = [column for column in columns if plain(column) == plain(name)]
        if len(alike) == 1 and alike[0].lower() not in map(str.lower, names):
            columns = [name if column == alike[0] else column for column in columns]
    return rows if columns == rows.columns else rows.toDF(*columns)


def _require(columns: list[str], needed: dict[str, str], location: str, section: str, layout: Layout | None) -> None:
    """Fail if a needed column is missing or doubled. `layout` is None for the result of a query."""
    for key, name in needed.items():
        spellings = layout.columns if layout and layout.format == "csv" else columns
        if [*map(str.lower, spellings)].count(name.lower()) > 1:
            raise InputError(f"{location} has two columns called `{name}`. Rename one of them.")
        if name.lower() in map(str.lower, columns):
            continue
        mend = f"Mend `{section}.{key}`"
        if close := get_close_matches(name, columns, n=1):
            mend += f": did you mean `{close[0]}`?"
        elif layout is None:
            mend += f" or `{section}.query`."
        elif layout.format == "json" and not columns:
            mend = "JSON must come as one object on each line."
        elif layout.format != "csv":
            mend += "."
        elif len(columns) == 1:
            mend = f"Set `{section}.separator`, and `{section}.columns` if the file has no header."
        else:
            mend += f", or set `{section}.columns` if the file has no header."
        if not close and layout and layout.format != "parquet":
            mend += f" If the file is no part of the table, `{section}.format` skips those of other formats."
        found = ", ".join(columns)[:400] or "none"
        raise InputError(f"{location} has no column `{name}`; its columns are: {found}. {mend}")
