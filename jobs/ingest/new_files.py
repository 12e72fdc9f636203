"""Read input files, count what each holds, and refuse them if too much is unreadable."""

from dataclasses import dataclass

import pyarrow as pa
from pyspark.sql import DataFrame, Row, SparkSession
from pyspark.sql import functions as F

from dinflow.core.errors import InputError
from dinflow.core.fingerprint import fingerprint
from dinflow.jobs.ingest.forgotten_filter import ForgottenFilter
from dinflow.jobs.plan.log_files import Files
from dinflow.jobs.plan.source_names import source_name
from dinflow.jobs.reading.events import accepted, rejected
from dinflow.jobs.reading.logs import parse_files
from dinflow.jobs.reading.rejects import refuse_if_too_many, refuse_outright
from dinflow.jobs.spark.event_columns import CLICK
from dinflow.jobs.spark.paths import path_of
from dinflow.lake.input_files import SourceFile
from dinflow.lake.manifest import Origin, Source, TimeRange
from dinflow.settings import Settings


@dataclass(frozen=True)
class NewFiles:
    """The files that were read, parsed and counted."""

    parsed: DataFrame
    events: DataFrame
    """The accepted rows, each with its `source`."""
    rejects: DataFrame
    sources: dict[str, Source]


def read_new_files(
    spark: SparkSession, files: Files, settings: Settings, known: dict[str, Source] | None = None
) -> NewFiles:
    """Parse and count the files, and refuse too many bad rows. `known` has their earlier readings."""
    parsed = parse_files(spark, files, settings).cache()
    time = F.when(F.col("reason").isNull(), F.col("time"))
    totals = parsed.groupBy("file").agg(
        F.count("*").alias("rows"),
        F.count("reason").alias("rejected"),
        F.collect_set("reason").alias("reasons"),
        F.min(time).alias("first"),
        F.max(time).alias("last"),
    )
    by_path = {path_of(row.file): row for row in totals.collect()}
    sources, keys = {}, {}
    for file, origin in files.items():
        name = source_name(file.location, settings)
        row = by_path.pop(file.path, None)
        sources[name] = _source(file, name, origin, row, (known or {}).get(name))
        if row:
            keys[row.file] = sources[name].key
            refuse_outright(file, row.reasons, settings, origin)
    if by_path:
        raise InputError(f"Cannot match {min(by_path)} to `events.path`. Write the path in its plainest form.")
    # Table by table, or a few unreadable clicks would hide among many impressions.
    for origin, of_origin in (("events", F.col("role").isNull()), ("clicks", F.col("role") == CLICK)):
        own = [one for one in sources.values() if one.origin == origin]
        rejects, total = sum(one.rejected for one in own), sum(one.rows for one in own)
        refuse_if_too_many(rejected(parsed.where(of_origin)), rejects, total, settings, origin)
    lookup = pa.table({"file": pa.array(keys, pa.string()), "source": pa.array(keys.values(), pa.string())})
    events = accepted(parsed).join(F.broadcast(spark.createDataFrame(lookup)), "file", "inner").drop("file")
    forgotten_filter = ForgottenFilter(spark, settings)
    return NewFiles(parsed, forgotten_filter.events(events), forgotten_filter.rejects(rejected(parsed)), sources)


def _source(file: SourceFile, name: str, origin: Origin, row: Row | None, earlier: Source | None) -> Source:
    key = fingerprint(name, file.size, file.modified)
    source = Source(origin=origin, size=file.size, modified=file.modified, key=key)
    if earlier:
        carried = {"key": f"{earlier.file_key}.{key}", "kept": earlier.kept, "rotated": earlier.rotated}
        source = source.model_copy(update=carried)
    if row is None:
        return source
    span = None if row.first is None else TimeRange(first=row.first, last=row.last)
    return source.model_copy(update={"rows": row.rows, "rejected": row.rejected, "span": span})
