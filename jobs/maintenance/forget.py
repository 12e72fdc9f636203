"""Write the lake again without the users who are to be forgotten."""

from datetime import date

from pyspark.sql import SparkSession
from pyspark.sql import functions as F

from dinflow.core.errors import InputError
from dinflow.jobs.ingest.forgotten_filter import ForgottenFilter
from dinflow.jobs.ingest.snapshots import add_snapshot
from dinflow.jobs.plan import freshness
from dinflow.jobs.samples.job import extend_samples
from dinflow.jobs.spark.event_store import count_days, count_rows, read_events, write_partitions
from dinflow.jobs.spark.paths import read_folders
from dinflow.lake.forgotten import Forgotten
from dinflow.lake.manifest import Manifest
from dinflow.lake.storage import Lake
from dinflow.settings import Settings


def forget_pending(spark: SparkSession, lake: Lake, settings: Settings) -> None:
    """Carry out the lists that the lake has not. Every writer does, so a `forget` that was killed is not lost."""
    before, forgotten = lake.manifest(), Forgotten(settings)
    lists = forgotten.lists()
    if lost := before.forgettings.keys() - lists.keys():
        raise InputError(
            f"The list of forgotten users {min(lost)} is missing, so they would be read again. "
            f"Copy it into {forgotten.location}, from beside the lake's old place or from a backup."
        )
    if not (pending := [name for name in lists if name not in before.forgettings]):
        return
    forgotten_filter = ForgottenFilter(spark, settings, [lists[name] for name in pending])
    # A new lake cannot tell what models learned from the one before it.
    first = _first_day(spark, lake, before, forgotten_filter) if before.events else date.min
    manifest = _without(spark, lake, before, forgotten_filter)
    manifest = manifest.model_copy(update={"forgettings": before.forgettings | dict.fromkeys(pending, first)})
    manifest = manifest.model_copy(
        update={"days": freshness.chained_fingerprints(manifest, settings), "transitions": []}
    )
    built = before.samples[-1].last_day if before.samples else date.min
    lake.publish(extend_samples(spark, lake, manifest, settings, built), grace_seconds=0)


def _first_day(spark: SparkSession, lake: Lake, manifest: Manifest, forgotten_filter: ForgottenFilter) -> date | None:
    """The first day whose model may hold these users. With a profile or removed days, that is any day."""
    profiles = [snapshot.folder for snapshot in manifest.users]
    older = [manifest.remainder.folder] if manifest.remainder else []
    for folders, column in ((profiles, "id"), (older, "user_id")):
        if folders and not forgotten_filter.theirs(read_folders(spark, lake, folders), column).isEmpty():
            return date.min
    theirs = forgotten_filter.theirs(read_events(spark, lake, manifest.events), "user_id")
    first: date | None = theirs.select(F.min("day")).collect()[0][0]
    return first


def _without(spark: SparkSession, lake: Lake, manifest: Manifest, forgotten_filter: ForgottenFilter) -> Manifest:
    changes: dict[str, object] = {}
    if manifest.events:
        rows = forgotten_filter.events(read_events(spark, lake, manifest.events)).cache()
        days = {day: totals for day, totals in manifest.days.items() if day < manifest.horizon}
        for day, totals in count_days(rows).items():
            days[day] = manifest.days[day].model_copy(
                update=totals.model_dump(include={"events", "positives", "digest", "traffic"})
            )
        changes |= {"days": days, "events": write_partitions(lake, rows, count_rows(rows), [])}
    if manifest.remainder:
        remainder = manifest.remainder.model_copy(update={"folder": lake.new_folder("events")})
        rows = forgotten_filter.others(read_folders(spark, lake, [manifest.remainder.folder]), "user_id")
        rows.write.parquet(lake.uri(remainder.folder))
        changes["remainder"] = remainder
    if manifest.rejects:
        changes["rejects"] = [folder := lake.new_folder("rejects")]
        forgotten_filter.rejects(read_folders(spark, lake, manifest.rejects)).coalesce(1).write.parquet(
            lake.uri(folder)
        )
    changes["users"] = [
        add_snapshot(lake, [], forgotten_filter.others(profiles, "id"), "users", each.day, each.known)[0]
        for each in manifest.users
        for profiles in [read_folders(spark, lake, [each.folder])]
    ]
    return manifest.model_copy(update=changes)
