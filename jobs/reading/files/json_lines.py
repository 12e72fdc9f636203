"""JSON Lines as text. Spark reads a line's first value and silently drops the rest, so Python reads such files."""

import json
import re
from collections.abc import Iterator
from functools import partial, reduce
from itertools import islice

import pyarrow as pa
from pyspark.sql import DataFrame, DataFrameReader, SparkSession

from dinflow.jobs.reading.files.columns import MALFORMED, file_column, raw_columns, text_schema
from dinflow.jobs.reading.files.python_reader import read_in_python, text_batches
from dinflow.jobs.reading.files.text import LONGEST_LINE, SURVEYED_CHUNKS, opened
from dinflow.jobs.spark.paths import literal
from dinflow.lake.input_files import SourceFile
from dinflow.settings.data import Table

Row = dict[str, str | None]

BETWEEN_OBJECTS = re.compile(r'^[^\w{"]+')
AFTER_AN_OBJECT = re.compile(r"}\s*\S")

_decode, _encode = json.JSONDecoder().raw_decode, json.JSONEncoder(ensure_ascii=False, separators=(",", ":")).encode
_decode_keeping_digits = json.JSONDecoder(parse_int=str, parse_float=str).raw_decode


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
        read = partial(_batches, names=names, table=table, section=section)
        parts.append(read_in_python(spark, list(crowded), read, schema))
    return reduce(lambda one, other: one.unionByName(other), parts)


def objects_in(line: str) -> Iterator[Row]:
    """Parse each object on a line, with its values as text. Anything else ends the line, as a malformed row."""
    while line := BETWEEN_OBJECTS.sub("", line):
        try:
            (typed, end), (texts, _) = _decode(line), _decode_keeping_digits(line)
        except ValueError, RecursionError:
            typed = None
        if not isinstance(typed, dict):
            yield {MALFORMED: line.rstrip()}
            return
        yield {key: text if isinstance(text, str | None) else _encode(typed[key]) for key, text in texts.items()}
        line = line[end:]


def _further_keys(file: SourceFile, table: Table, section: str) -> set[str]:
    """The keys of objects that follow another on their line. Empty if there are none."""
    with opened(file, table, section) as stream:
        lines = (line for _ in range(SURVEYED_CHUNKS) for line in stream.readlines(LONGEST_LINE))
        rows = (row for line in lines if AFTER_AN_OBJECT.search(line) for row in islice(objects_in(line), 1, None))
        return {key for row in rows for key in row}


def _batches(file: SourceFile, names: list[str], table: Table, section: str) -> Iterator[pa.RecordBatch]:
    with opened(file, table, section) as stream:
        rows = (row for line in stream for row in objects_in(line))
        yield from text_batches(([*map(row.get, [*names, MALFORMED])] for row in rows), names)
