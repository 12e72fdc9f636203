"""Locations as Spark takes and reports them."""

import re
from collections.abc import Iterable
from urllib.parse import unquote, urlsplit

from pyspark.sql import DataFrame, SparkSession
from pyspark.sql.types import StructType

from dinflow.lake.storage import Lake


def path_of(spark_uri: str) -> str:
    """The path in a file's URI as Spark reports it."""
    return unquote(urlsplit(spark_uri).path)


def literal(location: str) -> str:
    """Escape a location, so that Spark takes no bracket for a pattern. `__globPaths__` off is quadratic."""
    return re.sub(r"[\\*?\[\]{}]", r"\\\g<0>", location)


def read_folders(
    spark: SparkSession, lake: Lake, folders: Iterable[str], schema: StructType | None = None
) -> DataFrame:
    reader = spark.read.schema(schema) if schema else spark.read
    return reader.parquet(*(literal(lake.uri(folder)) for folder in folders))
