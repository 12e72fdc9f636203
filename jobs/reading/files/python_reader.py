"""Read files with Python on Spark's workers, for the forms that Spark's own readers refuse or cut short."""

from collections.abc import Callable, Iterable, Iterator
from itertools import batched
from urllib.parse import quote

import pyarrow as pa
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import types as T

from dinflow.jobs.reading.files.columns import FILE, MALFORMED
from dinflow.lake.input_files import SourceFile

Reader = Callable[[SourceFile], Iterable[pa.RecordBatch]]
BATCH_ROWS = 10_000


def read_in_python(spark: SparkSession, files: list[SourceFile], read: Reader, schema: T.StructType) -> DataFrame:
    """Read each file in one task, and add the column FILE."""

    def batches(places: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        for file in (files[place] for each in places for place in each["id"].to_pylist()):
            for batch in read(file):
                yield batch.append_column(FILE, pa.repeat(uri_of(file), len(batch)))

    places = spark.range(len(files), numPartitions=len(files))
    return places.mapInArrow(batches, T.StructType([*schema, T.StructField(FILE, T.StringType())]))


def text_batches(rows: Iterable[list[str | None]], names: list[str]) -> Iterator[pa.RecordBatch]:
    """Batch rows that have a value for each name, and then one for MALFORMED."""
    for some in batched(rows, BATCH_ROWS, strict=False):
        yield pa.record_batch([pa.array(each, pa.string()) for each in zip(*some, strict=True)], [*names, MALFORMED])


def uri_of(file: SourceFile) -> str:
    """A URI for the file, from which `path_of` gives the same as from Spark's own."""
    return (file.location.removesuffix(file.path) or "file://") + quote(file.path)
