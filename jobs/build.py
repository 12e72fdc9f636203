"""Bring the lake up to date: read and check everything, then write new folders, then the manifest."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from datetime import date

from pyspark.sql import DataFrame, SparkSession

from dinflow.core.days import now_ms
from dinflow.jobs.ingest.forgotten_filter import ForgottenFilter
from dinflow.jobs.ingest.job import ingest, write_events
from dinflow.jobs.ingest.snapshots import add_snapshot, known_from
from dinflow.jobs.maintenance.forget import forget_pending
from dinflow.jobs.plan import freshness
from dinflow.jobs.plan.day_choice import WantedDays, choose_days
from dinflow.jobs.plan.unfinished_files import blaming_unfinished_files, require_finished_files
from dinflow.jobs.reading.catalogue import read_catalogue
from dinflow.jobs.samples.job import extend_samples
from dinflow.jobs.spark.session import job
from dinflow.lake.locks import lock
from dinflow.lake.manifest import Day, Manifest
from dinflow.lake.storage import Lake
from dinflow.settings import Settings


def build_lake(spark: SparkSession, settings: Settings, wanted: WantedDays) -> list[date]:
    """Bring the lake up to date, and return the wanted days that have events."""
    with locked_lake(spark, settings) as lake:
        before = lake.manifest()
        if (fresh := freshness.days_if_fresh(settings, before, wanted)) is not None:
            return fresh
        manifest, chosen = update_lake(spark, lake, before, settings, lambda days: choose_days(days, wanted, settings))
        lake.publish(manifest)
        return chosen


@contextmanager
def locked_lake(spark: SparkSession, settings: Settings) -> Iterator[Lake]:
    """Lock the lake, delete what a killed job left, and carry out pending forgettings."""
    lake = Lake.of(settings)
    with lock(settings, "lake"), job(spark, settings):
        lake.sweep()
        try:
            forget_pending(spark, lake, settings)
            yield lake
        except Exception:
            # After a full disk, the half that was written must not keep it full.
            with suppress(OSError):
                lake.sweep()
            raise


def update_lake(
    spark: SparkSession,
    lake: Lake,
    before: Manifest,
    settings: Settings,
    choose: Callable[[dict[date, Day]], list[date]],
    today: date = date.min,
) -> tuple[Manifest, list[date]]:
    """Ingest, and build samples for the days that `choose` picks. Gives the manifest to publish, and those days.

    A changed catalogue is in force from the newest day that is built, or from `today` if that is later.
    """
    started = now_ms()
    with blaming_unfinished_files(settings):
        stamps, catalogues = _changed_catalogues(spark, settings, before)
        manifest, unwritten = ingest(spark, lake, before, settings)
        manifest = with_day_states(manifest, before, settings, started)
        chosen = choose(manifest.retained_days())
        if unwritten:
            manifest = write_events(lake, manifest, *unwritten)
    # A backfill must not take away the samples of a later day that is being trained on.
    newest = max([*chosen[-1:], *(part.last_day for part in before.samples)], default=date.min)
    manifest = extend_samples(spark, lake, manifest, settings, newest)
    for section, entries in catalogues.items():
        same_shape = before.stamps.get(f"{section}.shape") == stamps[f"{section}.shape"]
        snapshots = getattr(before, section) if same_shape else []
        when = max(newest, today), known_from(manifest, started)
        snapshots = [] if entries is None else add_snapshot(lake, snapshots, entries, section, *when)
        manifest = manifest.model_copy(update={section: snapshots})
    manifest = manifest.model_copy(update={"stamps": manifest.stamps | stamps})
    if chosen:
        require_finished_files(settings, manifest, chosen[-1], started)
    return manifest, chosen


def with_day_states(manifest: Manifest, before: Manifest, settings: Settings, now: int) -> Manifest:
    """Set each day's fingerprint, whether its labels are final, and when it last changed."""
    open_from, days = freshness.open_from(settings, manifest, now), {}
    # Other columns make other digests of the same events.
    compared = {"events", "positives"} | (
        {"digest"} if before.stamps.get("events") == manifest.stamps["events"] else set()
    )
    for day, totals in freshness.chained_fingerprints(manifest, settings).items():
        old = before.days.get(day)
        same = old and old.model_dump(include=compared) == totals.model_dump(include=compared)
        changed = old.changed if old and same else now
        traffic = old.traffic if old and old.digest == totals.digest else None
        is_open = open_from is not None and open_from <= settings.start_of(day)
        days[day] = totals.model_copy(update={"open": is_open, "changed": changed, "traffic": traffic})
    return manifest.model_copy(update={"days": days, "open_from": open_from})


def _changed_catalogues(
    spark: SparkSession, settings: Settings, manifest: Manifest
) -> tuple[dict[str, str], dict[str, DataFrame | None]]:
    stamps: dict[str, str] = {}
    changed: dict[str, DataFrame | None] = {}
    for section, table in freshness.catalogues(settings).items():
        current = freshness.catalogue_stamps(settings, section)
        if not current.items() <= manifest.stamps.items():
            stamps |= current
            changed[section] = read_catalogue(spark, table, section, settings=settings) if table else None
    if profiles := changed.get("users"):
        changed["users"] = ForgottenFilter(spark, settings).others(profiles, "id")
    return stamps, changed
