"""Read the item catalogue and the user profiles."""

from pyspark.sql import Column, DataFrame, Row, SparkSession
from pyspark.sql import functions as F

from dinflow.core.errors import InputError
from dinflow.jobs.reading import values
from dinflow.jobs.reading.events import LONGEST_ID
from dinflow.jobs.reading.files.columns import FILE, INEXACT, MALFORMED, raw
from dinflow.jobs.reading.files.tables import read_table
from dinflow.jobs.reading.files.text import UNDECODABLE, require_decodable
from dinflow.jobs.reading.float_ids import respelled_ids
from dinflow.jobs.reading.labels import LABEL, is_column_name, with_label
from dinflow.jobs.reading.rejects import long_id
from dinflow.lake.input_files import list_files
from dinflow.settings import Settings
from dinflow.settings.data import Items, Users

LONGEST_LIST = 1_000
UNREADABLE_SHARE = 0.05


def catalogue_rows(rows: DataFrame, table: Users) -> DataFrame:
    """One row for each id: the last in the last file."""
    columns = [
        values.feature(raw(name), kind).alias(f"feature_{position}")
        for position, (name, kind) in enumerate(table.features.items())
    ]
    if isinstance(table, Items):
        rows = with_label(rows, table.available, "items.available")
        columns = [_categories(table).alias("categories"), *columns, F.col(LABEL).eqNullSafe(1).alias("available")]
    described = rows.where(_readable(table)).select(
        F.struct(raw(table.id).alias("id"), *columns).alias("entry"),
        F.struct(FILE, F.monotonically_increasing_id()).alias("position"),
    )
    return described.groupBy("entry.id").agg(F.max_by("entry", "position").alias("entry")).select("entry.*")


def read_catalogue(
    spark: SparkSession, table: Users, section: str, notes: list[str] | None = None, settings: Settings | None = None
) -> DataFrame:
    """Read and check a catalogue. `notes` gets what was left out. `settings` give the ids' spelling."""
    needed = {"id": table.id} | {f"features.{name}": name for name in table.features}
    available = table.available if isinstance(table, Items) else None
    if isinstance(table, Items) and table.category:
        needed["category"] = table.category
    if available and is_column_name(available):
        needed["available"] = available
    files = list_files(table.path, f"{section}.path", table.format)
    rows = read_table(spark, files, table, section, needed, [available])
    rows = respelled_ids(rows, {"item_id" if section == "items" else "user_id": table.id}, table, settings).cache()
    numbers, ids = [name for name, kind in table.features.items() if kind == "number"], raw(table.id)
    counts, *texts = rows.select(
        F.struct(
            F.count("*").alias("rows"),
            F.count_if(_readable(table)).alias("readable"),
            (F.lit(0) if notes is None else F.count_distinct(F.when(_readable(table), ids))).alias("ids"),
            F.count_if(F.concat_ws("", *map(raw, needed.values())).contains(UNDECODABLE)).alias("undecodable"),
            F.count_if(F.length(ids) > LONGEST_ID).alias("long_ids"),
            F.max(F.when(values.is_rounded(ids) | ids.endswith(INEXACT), ids)).alias("rounded"),
            (F.max(F.size(_categories(table))) if isinstance(table, Items) else F.lit(0)).alias("categories"),
        ),
        *(_texts_among_numbers(raw(name)) for name in numbers),
    ).collect()[0]
    for file in files if counts.undecodable else ():
        require_decodable(file, table, section)
    _refuse_faults(counts, table, section)
    remarks = []
    for name, (count, example) in zip(numbers, texts, strict=True):
        if count > UNREADABLE_SHARE * counts.rows:
            raise InputError(
                f"`{name}` in {table.path} holds text. Make it a category in `{section}.features`, "
                f"or write numbers such as {example[:40]!r} as 1234.5."
            )
        remarks.append((count, f"values of `{name}` are not numbers and count as missing"))
    if notes is not None:
        remarks.append(
            (counts.rows - counts.readable, "rows have no id or the wrong number of fields, and are left out")
        )
        remarks.append((counts.readable - counts.ids, "rows repeat an id, of which the last counts"))
        notes += [f"In `{section}.path`, {count:,} {remark}." for count, remark in remarks if count]
    return catalogue_rows(rows, table)


def _texts_among_numbers(text: Column) -> Column:
    return F.struct(F.count_if(values.is_text(text)), F.max(F.when(values.is_text(text), text)))


def _refuse_faults(counts: Row, table: Users, section: str) -> None:
    if not counts.rows:
        raise InputError(f"{table.path} holds no rows. Export it again, or take `{section}` out of the settings.")
    if counts.long_ids:
        raise long_id(table.path, section)
    if counts.rounded:
        raise InputError(
            f"A spreadsheet or a float has rounded the ids in {table.path}, as {counts.rounded.removesuffix(INEXACT)}. "
            "Export them as text."
        )
    if (counts.categories or 0) > LONGEST_LIST:
        raise InputError(
            f"An item in {table.path} has {counts.categories:,} categories, and the limit is {LONGEST_LIST:,}. "
            "Mend the row or `items.category_separator`."
        )
    if counts.readable * 2 <= counts.rows:
        raise InputError(
            f"Only {counts.readable:,} of the {counts.rows:,} rows in {table.path} have an id and the right number of "
            f"columns. Mend the file, `{section}.separator` or `{section}.columns`."
        )


def _readable(table: Users) -> Column:
    return F.col(MALFORMED).isNull() & ~values.is_blank(raw(table.id))


def _categories(items: Items) -> Column:
    empty = F.array().cast("array<string>")
    if items.category is None:
        return empty
    text = raw(items.category)
    # A list in Parquet or JSON arrives here as JSON text.
    listed = F.when(text.startswith("["), F.from_json(text, "array<string>"))
    split = F.split(text, rf"\Q{items.category_separator}\E") if items.category_separator else F.array(text)
    names = F.transform(F.coalesce(listed, split, empty), lambda name: F.trim(name))
    return F.array_distinct(F.filter(names, lambda name: name != ""))
