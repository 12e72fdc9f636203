"""What the jobs' results depend on in a Spark session, whoever started it."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

from py4j.protocol import Py4JJavaError
from pyspark.errors import PySparkException
from pyspark.sql import SparkSession

from dinflow.core.errors import InputError
from dinflow.jobs.spark.paths import path_of
from dinflow.jobs.spark.zones import zone_settings
from dinflow.settings import Settings

SEMANTICS = {
    # A user's condition that divides by zero rejects that row, and does not stop the job.
    "spark.sql.ansi.enabled": "false",
    # With pruning, a row of the wrong length goes unnoticed.
    "spark.sql.csv.parser.columnPruning.enabled": "false",
    "spark.sql.legacy.javaCharsets": "true",
    "spark.sql.legacy.parquet.nanosAsLong": "true",
    "spark.sql.legacy.timeParserPolicy": "CORRECTED",
}


@contextmanager
def job(spark: SparkSession, settings: Settings) -> Iterator[None]:
    for key, value in (SEMANTICS | zone_settings(spark, settings.timezone)).items():
        spark.conf.set(key, value)
    try:
        yield
    except (PySparkException, Py4JJavaError) as error:
        if unreadable := re.search(r"FAILED_READ_FILE.*? file (\S+?)\.\s", str(error)):
            path = path_of(unreadable[1])
            if not path.startswith(
                path_of(settings.lake_location) if "://" in settings.lake_location else settings.lake_location
            ):
                raise InputError(f"{path} is damaged or cut short. Replace the file, or remove it.") from error
        if re.search(r"INVALID_PARAMETER_VALUE.CHARSET|Unsupported(Charset|Encoding)Exception", str(error)):
            raise InputError("Java does not know that `encoding`. Convert the file to UTF-8.") from error
        raise
    finally:
        spark.catalog.clearCache()
