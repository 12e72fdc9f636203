"""Parquet as text. PyArrow reads the files that have a type which Spark refuses, such as UUID or a time of day."""

import json
from collections.abc import Collection, Iterator
from functools import partial

import pyarrow as pa
import pyarrow.parquet as pq
from pyspark.errors import PySparkException
from pyspark.sql import Column, DataFrame, SparkSession
from pyspark.sql import functions as F
from pyspark.sql import types as T
from pyspark.sql.pandas.types import from_arrow_schema

from dinflow.core.errors import InputError
from dinflow.jobs.reading.files.columns import FILE, MALFORMED, as_id, as_text, file_column, quoted
from dinflow.jobs.reading.files.header import plain
from dinflow.jobs.reading.files.python_reader import read_in_python
from dinflow.jobs.spark.paths import literal
from dinflow.lake.input_files import SourceFile, file_system

REFUSALS = ("PARQUET_TYPE_", "UNSUPPORTED_TIME_TYPE", "DECIMAL_PRECISION_")


def parquet_file(file: SourceFile) -> pq.ParquetFile:
    files, path = file_system(file.location)
    try:
        return pq.ParquetFile(path, filesystem=files, coerce_int96_timestamp_unit="us")
    except (OSError, pa.ArrowException) as error:
        raise InputError(f"Cannot read {file.location} as Parquet: {error}. Replace the file, or remove it.") from error


def read_parquet(
    spark: SparkSession, files: list[SourceFile], stored: dict[str, str], ids: Collection[str], texts: Collection[str]
) -> DataFrame:
    """Read Parquet as text. `stored` has PyArrow's types; `ids` and `texts` are plain names of columns."""
    try:
        # Folders such as `day=…` must not become columns of Spark's own typing.
        reader = spark.read.option("recursiveFileLookup", True)
        rows = reader.parquet(*(literal(file.location) for file in files)).select("*", file_column())
    except PySparkException as error:
        if not (error.getCondition() or "").startswith(REFUSALS):
            raise
        rows = _read_with_arrow(spark, files)

    def text(field: T.StructField) -> Column:
        if stored[field.name] == "timestamp[ns]" and isinstance(field.dataType, T.LongType):
            # pandas' default: a wall-clock time, which Spark hands over as a count of nanoseconds.
            elapsed = f"({quoted(field.name)} div 1000) * INTERVAL '0.000001' SECOND"
            return F.expr(f"TIMESTAMP_NTZ '1970-01-01 00:00:00' + {elapsed}").cast("string")
        if plain(field.name) in ids:
            return as_id(field, is_half=stored[field.name] == "halffloat")
        return as_id(field) if plain(field.name) in texts and field.dataType == T.BinaryType() else as_text(field)

    columns = (text(field).alias(field.name) for field in rows.schema if field.name != FILE)
    return rows.select(*columns, F.lit(None).cast("string").alias(MALFORMED), FILE)


def _read_with_arrow(spark: SparkSession, files: list[SourceFile]) -> DataFrame:
    with parquet_file(files[0]) as parquet:
        in_utc = {leaf.path for leaf in parquet.schema if leaf.physical_type == "INT96"}
        schema = pa.schema((each.name, _taken_as(each.type, each.name in in_utc)) for each in parquet.schema_arrow)
    read = partial(_batches, schema=schema)
    return read_in_python(spark, files, read, from_arrow_schema(schema, prefer_timestamp_ntz=True))


def _taken_as(kind: pa.DataType, in_utc: bool) -> pa.DataType:
    """The type in which Spark gets a column. What it would read itself comes out as the same text."""
    if pa.types.is_timestamp(kind):
        return pa.timestamp("us", "UTC" if kind.tz or in_utc else None)
    if pa.types.is_floating(kind):
        return pa.float64() if kind == pa.float64() else pa.float32()
    if pa.types.is_duration(kind):
        return pa.int64()
    if pa.types.is_binary(kind) or pa.types.is_large_binary(kind) or pa.types.is_fixed_size_binary(kind):
        return pa.binary()
    return pa.string()


def _batches(file: SourceFile, schema: pa.Schema) -> Iterator[pa.RecordBatch]:
    with parquet_file(file) as parquet:
        for batch in parquet.iter_batches():
            yield pa.record_batch(list(map(_converted, batch.columns, schema.types, strict=True)), schema=schema)


def _converted(values: pa.Array, kind: pa.DataType) -> pa.Array:
    if pa.types.is_nested(values.type):
        write = partial(json.dumps, default=str, ensure_ascii=False, separators=(",", ":"))
    elif pa.types.is_decimal(values.type):
        write = partial("{:f}".format)
    elif isinstance(values.type, pa.BaseExtensionType):
        write = partial(str)
    else:
        return values.cast(kind, safe=False)
    return pa.array([None if value is None else write(value) for value in values.to_pylist()], kind)
