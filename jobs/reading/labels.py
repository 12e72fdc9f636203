"""The label of a raw row: a column of 0 and 1, or a Spark SQL condition."""

import re

from pyspark.errors import AnalysisException
from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F
from pyspark.sql import types as T

from dinflow.core.errors import InputError
from dinflow.jobs.reading.files.columns import raw, raw_columns
from dinflow.jobs.reading.values import binary, is_missing, number

LABEL = "_dinflow_label"
TEXT = "_dinflow_text"
TYPING_ROWS = 10_000


def is_column_name(label: str) -> bool:
    return re.fullmatch(r"\w+", label) is not None


def columns_in(label: str, rows: DataFrame) -> list[str]:
    code = re.sub(r"'[^']*'", "", label)
    return [name for name in raw_columns(rows) if re.search(rf"(?<!\w){re.escape(name)}(?!\w)", code, re.IGNORECASE)]


def with_label(rows: DataFrame, label: str | None, key: str = "events.label") -> DataFrame:
    """Adds LABEL: 1, 0, or null where it cannot be told."""
    if label is None:
        return rows.withColumn(LABEL, F.lit(1))
    if is_column_name(label) or label.lower() in map(str.lower, rows.columns):
        return rows.withColumn(LABEL, binary(raw(label)))
    typed = rows.select(F.struct("*").alias(TEXT), *_typed(rows, columns_in(label, rows)))
    try:
        labelled = typed.select(f"{TEXT}.*", F.expr(label).alias(LABEL))
        kind = labelled.schema[LABEL].dataType
    except AnalysisException as error:
        if rows.isEmpty():
            # An empty file, as after a rotation, has no columns or types to hold the condition against.
            return rows.withColumn(LABEL, F.lit(None).cast("int"))
        raise InputError(
            f"`{key}` ({label}) is neither a column nor a Spark SQL condition on the columns "
            f'{", ".join(raw_columns(rows))}: {error.getCondition()}. Write one such as "rating >= 4".'
        ) from error
    value = F.col(LABEL).cast("int") if isinstance(kind, T.BooleanType) else binary(F.col(LABEL).cast("string"))
    return labelled.withColumn(LABEL, value)


def _typed(rows: DataFrame, names: list[str]) -> list[Column]:
    """Cast each column as most of its values suggest. As text, 10 would be less than 9."""
    columns = []
    for name in names:
        text = raw(name)
        readings = (number(text), text.try_cast("boolean"))
        filled = rows.where(~is_missing(text)).limit(TYPING_ROWS)
        total, numbers, truths = filled.select(F.count(text), *map(F.count, readings)).collect()[0]
        typed = readings[0] if numbers * 2 > total else readings[1] if truths == total > 0 else text
        columns.append(typed.alias(name))
    return columns
