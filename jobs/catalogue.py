"""The item catalogue and the user profiles, kept as dated snapshots."""

from datetime import date

from pyspark.sql import Column, DataFrame, SparkSession
from pyspark.sql import functions as F

from dinflow.core.errors import InputError
from dinflow.core.fingerprint import fingerprint
from dinflow.core.lake import Lake
from dinflow.core.manifest import Snapshot
from dinflow.core.settings.data import Items, Users
from dinflow.core.sources import list_files
from dinflow.jobs import values
from dinflow.jobs.labels import LABEL, is_column_name, with_label
from dinflow.jobs.layouts import UNDECODABLE, wrong_encoding
from dinflow.jobs.reading import FILE, MALFORMED, raw, read_table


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


def read_catalogue(spark: SparkSession, table: Users, section: str) -> DataFrame:
    needed = {"id": table.id} | {f"features.{name}": name for name in table.features}
    if isinstance(table, Items) and table.category:
        needed["category"] = table.category
    if isinstance(table, Items) and table.available and is_column_name(table.available):
        needed["available"] = table.available
    rows = read_table(spark, list_files(table.path, f"{section}.path"), table, section, needed).cache()
    numbers = [name for name, kind in table.features.items() if kind == "number"]
    total, readable, undecodable, *unreadable = rows.select(
        F.count("*"),
        F.count_if(_readable(table)),
        F.count_if(F.concat_ws("", *map(raw, needed.values())).contains(UNDECODABLE)),
        *(F.count_if(~values.is_missing(raw(name))) > 2 * F.count(values.number(raw(name))) for name in numbers),
    ).collect()[0]
    if undecodable:
        raise wrong_encoding(table.path, table, section)
    if readable * 2 <= total:
        raise InputError(
            f"Only {readable:,} of the {total:,} rows in {table.path} have an id and the right number of columns. "
            f"Mend the file, `{section}.separator` or `{section}.columns`."
        )
    for name, is_text in zip(numbers, unreadable, strict=True):
        if is_text:
            raise InputError(f"`{name}` in {table.path} holds text. Make it a category in `{section}.features`.")
    return catalogue_rows(rows, table)


def add_snapshot(lake: Lake, snapshots: list[Snapshot], entries: DataFrame, section: str, day: date) -> list[Snapshot]:
    """The snapshots with these entries in force from the day on. Unchanged entries add none."""
    digest = F.sum(F.xxhash64(F.to_json(F.struct("*"))).cast("decimal(38,0)")).cast("string")
    content = fingerprint(entries.schema.simpleString(), entries.select(digest).collect()[0][0])
    if snapshots and snapshots[-1].fingerprint == content:
        return snapshots
    folder = lake.new_folder(section)
    entries.coalesce(1).sortWithinPartitions("id").write.parquet(lake.uri(folder))
    earlier = [snapshot for snapshot in snapshots if snapshot.day < day]
    return [*earlier, Snapshot(day=day, folder=folder, fingerprint=content)]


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
