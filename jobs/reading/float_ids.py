"""Ids that passed through a float on their way into a text file, as `17850.0` did."""

import pyarrow.compute as pc
import pyarrow.dataset as ds
from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from dinflow.jobs.reading.files.columns import EXACT_IN_A_DOUBLE, INEXACT, raw
from dinflow.lake.input_files import file_system
from dinflow.lake.manifest import Spelling
from dinflow.lake.storage import Lake
from dinflow.settings import Settings
from dinflow.settings.data import Table

INTEGER = r"^-?(0|[1-9]\d*)$"
WITH_ZEROS = r"^-?(0|[1-9]\d*)\.0+$"
# As Java and NumPy write a float, with all its digits.
WITH_EXPONENT = r"^-?\d\.(\d+[eE]|\d{15,}[eE]\+)\d\d?$"
FLOAT = f"{WITH_ZEROS}|{WITH_EXPONENT}"
LAKE_ROWS = 1_000_000


def respelled_ids(rows: DataFrame, ids: dict[str, str], table: Table, settings: Settings | None) -> DataFrame:
    """Spell ids as the settings or the lake want. `ids` maps the lake's columns to those of the rows."""
    known = spellings_in_lake(settings) if settings and not table.float_ids else {}
    columns = {}
    for column, name in ids.items():
        text, spelling = raw(name), table.float_ids or known.get(column, "whole")
        if spelling != "text":
            respelled = _whole(text) if spelling == "whole" else F.regexp_replace(text, INTEGER, "$0.0")
            anonymous = settings.events.anonymous if settings and column == "user_id" else []
            columns[name.lower()] = F.when(text.isin(anonymous), text).otherwise(respelled) if anonymous else respelled
    return rows.withColumns({name: columns[name.lower()] for name in rows.columns if name.lower() in columns})


def _whole(text: Column) -> Column:
    value, digits = text.try_cast("double"), F.substring_index(text, ".", 1)
    whole = value.try_cast("long")
    # Digits that no double has, or several zeros, come from a decimal column, which is exact at any size.
    could_be_float = text.endswith(".0") & digits.try_cast("long").eqNullSafe(whole)
    was_float = text.rlike(r"^-?\d\.\d+[eE]\d\d?$|^-?\d\.\d{6,}[eE]\+\d\d$") | (text.rlike(WITH_ZEROS) & could_be_float)
    return (
        F.when(~text.contains("."), text)
        .when(was_float & (F.abs(value) >= EXACT_IN_A_DOUBLE), F.concat(text, F.lit(INEXACT)))
        .when(text.rlike(WITH_ZEROS), digits)
        .when(text.rlike(WITH_EXPONENT) & (value == whole), whole.cast("string"))
        .otherwise(text)
    )


def spellings_in_lake(settings: Settings) -> dict[str, Spelling]:
    """Find the columns whose stored ids look like `7.0`. Models and callers know them so, so they stay."""
    lake, columns = Lake.of(settings), ["user_id", "item_id", "request"]
    if (manifest := lake.manifest()).id_spellings is not None:
        return manifest.id_spellings
    files, root = file_system(lake.location)
    floats, integers, left = set[str](), set[str](), LAKE_ROWS
    for part in reversed(manifest.events):
        stored = ds.dataset(f"{root}/{part.folder}", filesystem=files)
        # The service logs ids as its callers spell them.
        events = stored.head(left, columns=columns, filter=ds.field("role").is_null())
        for column in columns:
            ids = events[column].unique()
            if column == "user_id" and settings.events.anonymous:
                ids = ids.filter(pc.invert(pc.is_in(ids, pc.cast(settings.events.anonymous, ids.type))))
            for pattern, found in ((FLOAT, floats), (INTEGER, integers)):
                if pc.any(pc.match_substring_regex(ids, pattern)).as_py():
                    found.add(column)
        if not (left := left - len(events)):
            break
    return {column: "text" if column in integers else "float" for column in floats}
