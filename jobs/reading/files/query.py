"""Reshape a file's rows with the user's Spark SQL."""

import textwrap
from collections.abc import Collection

from pyspark.errors import AnalysisException
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from dinflow.core.errors import InputError
from dinflow.jobs.reading.files.columns import FILE, MALFORMED, as_id, as_text, raw, raw_columns
from dinflow.jobs.reading.files.header import plain
from dinflow.jobs.reading.files.python_reader import uri_of
from dinflow.lake.input_files import SourceFile


def reshaped(rows: DataFrame, query: str, file: SourceFile, section: str, ids: Collection[str]) -> DataFrame:
    """Run the query on one file, so that its rows keep their source. Malformed rows go around it."""
    rows.where(F.col(MALFORMED).isNull()).drop(FILE, MALFORMED).createOrReplaceTempView("raw")
    try:
        # In brackets, only a query parses: Spark would carry out a command at once.
        result = rows.sparkSession.sql(f"SELECT * FROM (\n{query.strip().rstrip(';')}\n)")
        texts = result.select(
            *((as_id if plain(field.name) in ids else as_text)(field).alias(field.name) for field in result.schema)
        )
    except AnalysisException as error:
        raise InputError(
            f"`{section}.query` fails on {file.location}: {cause_of(error)} "
            f"It must be one SELECT from the table `raw`, whose columns are: {', '.join(raw_columns(rows))}."
        ) from error
    # Spark refuses to read a file for that column alone.
    text = F.coalesce(MALFORMED, *map(raw, raw_columns(rows)[:1])).alias(MALFORMED)
    malformed = rows.where(F.col(MALFORMED).isNotNull()).select(text)
    return texts.unionByName(malformed, allowMissingColumns=True).withColumn(FILE, F.lit(uri_of(file)))


def cause_of(error: AnalysisException) -> str:
    return textwrap.shorten(str(error).partition(" SQLSTATE")[0], 400)
