"""JSON Lines as text. Spark reads a line's first value and silently drops the rest, so Python reads such files."""

import json
import re
from collections.abc import Iterable, Iterator
from functools import partial, reduce
from itertools import batched

import pyarrow as pa
from pyspark.sql import DataFrame, DataFrameReader, SparkSession

from dinflow.jobs.reading.files.columns import MALFORMED, file_column, raw_columns, text_schema
from dinflow.jobs.reading.files.python_reader import read_in_python
from dinflow.jobs.reading.files.text import LONGEST_LINE, SURVEYED_CHUNKS, opened
from dinflow.jobs.spark.paths import literal
from dinflow.lake.input_files import SourceFile
from dinflow.settings.data import Table

Row = dict[str, str | None]

BETWEEN_OBJECTS = re.compile(r'[^\w{"]*')
PUNCTUATION = re.compile(r"\s*[{:,]?\s*")
BATCH_ROWS = 10_000

_decode = json.JSONDecoder(parse_int=str).raw_decode


def read_json(
    spark: SparkSession, reader: DataFrameReader, files: list[SourceFile], table: Table, section: str
) -> DataFrame:
    names = raw_columns(reader.json([literal(file.location) for file in files], primitivesAsString=True))
    crowded = {file: keys for file in files if (keys := _further_keys(file, table, section))}
    known = {*map(str.lower, names), MALFORMED}
    names += sorted({key for keys in crowded.values() for key in keys if key.lower() not in known})
    parts, schema = [], text_schema(names)
    if plain := [literal(file.location) for file in files if file not in crowded]:
        parts.append(reader.json(plain, schema=schema).select("*", file_column()))
    if crowded:
        read = partial(_batches, names=[*names, MALFORMED], table=table, section=section)
        parts.append(read_in_python(spark, list(crowded), read, schema))
    return reduce(lambda one, other: one.unionByName(other), parts)


def objects_in(line: str, start: int = 0) -> Iterator[Row]:
    """From the start on. Text that is no object ends them, as a row with only MALFORMED."""
    while (start := _after(BETWEEN_OBJECTS, line, start)) < len(line):
        try:
            value, end = _decode(line, start)
        except ValueError, RecursionError:
            value = None
        if not isinstance(value, dict):
            yield {MALFORMED: line[start:].rstrip()}
            return
        yield dict(_members(line, start))
        start = end


def _members(line: str, place: int) -> Iterator[tuple[str, str | None]]:
    """Numbers and nested values as they are written, which is how Spark gives them: copies of a row must be equal."""
    while line[place := _after(PUNCTUATION, line, place)] != "}":
        key, place = _decode(line, place)
        value, place = _decode(line, start := _after(PUNCTUATION, line, place))
        yield key, value if value is None or isinstance(value, str) else line[start:place]


def _after(pattern: re.Pattern[str], line: str, start: int) -> int:
    return found.end() if (found := pattern.match(line, start)) else start


def _further_rows(lines: Iterable[str]) -> Iterator[Row]:
    for line in lines:
        text = line.lstrip("\ufeff").strip()
        if text.startswith("{") and text.find("}") == len(text) - 1:
            continue
        try:
            first, end = _decode(text)
        except ValueError, RecursionError:
            continue  # Spark rejects the whole line
        if isinstance(first, dict | list):
            yield from objects_in(text, end)


def _further_keys(file: SourceFile, table: Table, section: str) -> set[str]:
    """Empty if no line holds more than one value."""
    with opened(file, table, section) as stream:
        lines = (line for _ in range(SURVEYED_CHUNKS) for line in stream.readlines(LONGEST_LINE))
        return {key for row in _further_rows(lines) for key in row}


def _batches(file: SourceFile, names: list[str], table: Table, section: str) -> Iterator[pa.RecordBatch]:
    schema = pa.schema((name, pa.string()) for name in names)
    with opened(file, table, section) as stream:
        for rows in batched((row for line in stream for row in objects_in(line)), BATCH_ROWS, strict=False):
            yield pa.RecordBatch.from_pylist(list(rows), schema)
