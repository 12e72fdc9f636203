"""Write partitions of events again, with their labels and copies worked out afresh."""

from dataclasses import dataclass
from datetime import date, timedelta

from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F

from dinflow.jobs.ingest.attribution import label_and_deduplicate
from dinflow.jobs.ingest.monitors import UNANSWERED
from dinflow.jobs.spark.event_store import count_days, count_rows, overlapping, read_events, write_partitions
from dinflow.lake.manifest import Day, Manifest, Partition
from dinflow.lake.storage import Lake
from dinflow.settings import Settings


@dataclass(frozen=True)
class RewrittenDays:
    """The rows and totals of the days that change, before they are written."""

    events: DataFrame
    days: dict[date, Day]
    sizes: dict[date, int]
    replaced: list[Partition]

    def counted_in(self, manifest: Manifest) -> Manifest:
        """Update a manifest's days to what they will be once this is written."""
        days = {day: totals for day, totals in manifest.days.items() if not overlapping(self.replaced, [(day, day)])}
        return manifest.model_copy(update={"days": days | self.days})

    def write(self, lake: Lake, manifest: Manifest) -> Manifest:
        others = [part for part in manifest.events if part not in self.replaced]
        return manifest.model_copy(update={"events": write_partitions(lake, self.events, self.sizes, others)})


def partitions_reached(manifest: Manifest, settings: Settings, ranges: list[tuple[date, date]]) -> list[Partition]:
    """Find the partitions that hold these days, or rows that theirs may be joined with."""
    reach = _reach(manifest, settings)
    return overlapping(manifest.events, [(first - reach, last + reach) for first, last in ranges])


def rewrite_days(
    spark: SparkSession, lake: Lake, manifest: Manifest, settings: Settings, replaced: list[Partition], rows: DataFrame
) -> RewrittenDays:
    """Label and count `rows`, which lack `duplicate` and will take the place of the partitions' own."""
    reach = _reach(manifest, settings)
    # Rows at the edge of a partition are joined again, so they need those beyond it, which are not written.
    edges = [day for part in replaced for day in (part.first_day - reach, part.last_day + reach)]
    beyond = [part for part in overlapping(manifest.events, [(day, day) for day in edges]) if part not in replaced]
    if beyond:
        rows = rows.unionByName(read_events(spark, lake, beyond).drop("duplicate").where(F.col("day").isin(edges)))
    events = label_and_deduplicate(rows, settings, manifest.has_feedback).drop(UNANSWERED)
    for part in beyond:
        events = events.where(~F.col("day").between(part.first_day, part.last_day))
    events = events.cache()
    days = count_days(events)
    # A day may hold nothing but clicks, or excluded rows.
    sizes = count_rows(events) if reach or settings.excluded else {day: each.events for day, each in days.items()}
    return RewrittenDays(events, days, sizes, replaced)


def _reach(manifest: Manifest, settings: Settings) -> timedelta:
    return timedelta(days=1 if manifest.has_feedback or settings.clicks else 0)
