"""Keep the catalogue and the profiles as dated snapshots."""

from datetime import date

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from dinflow.core.days import DAY_MS
from dinflow.core.fingerprint import fingerprint
from dinflow.lake.manifest import Manifest, Snapshot
from dinflow.lake.storage import Lake

LIVE_WITHIN = 2 * DAY_MS


def add_snapshot(
    lake: Lake, snapshots: list[Snapshot], entries: DataFrame, section: str, day: date, known: int | None
) -> list[Snapshot]:
    """Write the entries as a snapshot in force from the day on, unless they are unchanged."""
    digest = F.sum(F.xxhash64(F.to_json(F.struct("*"))).cast("decimal(38,0)")).cast("string")
    content = fingerprint(entries.schema.simpleString(), entries.select(digest).collect()[0][0])
    if snapshots and snapshots[-1].fingerprint == content:
        return snapshots
    folder = lake.new_folder(section)
    entries.coalesce(1).sortWithinPartitions("id").write.parquet(lake.uri(folder))
    earlier = [snapshot for snapshot in snapshots if snapshot.day < day]
    return [*earlier, Snapshot(day=day, folder=folder, fingerprint=content, known=known)]


def known_from(manifest: Manifest, now: int) -> int:
    """Up to when a table that is read now may reflect events: now, or the end of a log that is replayed later."""
    newest = max((source.span.last for source in manifest.sources.values() if source.span), default=now)
    return now if newest > now - LIVE_WITHIN else newest + 1
