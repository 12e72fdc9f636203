"""Decide what is fresh, from the manifest and the files' sizes and times alone."""

from datetime import date
from itertools import takewhile

from dinflow.core.days import DAY_MS, now_ms
from dinflow.core.fingerprint import fingerprint
from dinflow.jobs.plan.day_choice import WantedDays, choose_days
from dinflow.jobs.plan.log_files import Files, input_files
from dinflow.jobs.plan.source_names import source_name
from dinflow.lake.feedback import clicks_are_positives
from dinflow.lake.forgotten import Forgotten
from dinflow.lake.input_files import list_files
from dinflow.lake.manifest import Day, Manifest, Partition
from dinflow.settings import Settings
from dinflow.settings.data import Table, Users

HANDED_OVER_AFTER = 2 * DAY_MS
# The stamps of format 1 cover these keys. Any other counts only once it is set, so adding one makes no lake stale.
ALWAYS_STAMPED = {"separator", "encoding", "columns", "query", "item", "time", "time_format", "user", "label", "id"}
ALWAYS_STAMPED |= {"history_only", "context", "request", "anonymous", "attribution_minutes", "features", "category"}
ALWAYS_STAMPED |= {"category_separator", "available"}


def reading_stamp(settings: Settings) -> str:
    events = settings.events
    # Context is stored by position, so its order counts.
    ignored = {"path", "max_rejected", "label_is_click"}
    tables = [table and _stamped(table, ignored) for table in (events, settings.clicks)]
    return fingerprint(tables, list(events.context), settings.timezone)


def _stamped(table: Table, ignored: set[str]) -> dict[str, object]:
    unset = {key for key, field in type(table).model_fields.items() if getattr(table, key) == field.default}
    return table.model_dump(exclude=ignored | (unset - ALWAYS_STAMPED))


def unread_files(settings: Settings, manifest: Manifest) -> Files:
    known = {name: (source.size, source.modified) for name, source in manifest.sources.items()}
    files = input_files(settings).items()
    return {
        file: origin
        for file, origin in files
        if known.get(source_name(file.location, settings)) != (file.size, file.modified)
    }


def open_from(settings: Settings, manifest: Manifest, now: int) -> int | None:
    """The time from which labels may still change. Clicks are complete up to the newest, feedback to `now`."""
    newest = {"events": 0, "clicks": 0, "feedback": 0}
    for source in manifest.sources.values():
        if source.span:
            newest[source.origin] = max(newest[source.origin], source.span.last)
    window = settings.events.attribution_ms
    times = [now] if newest["feedback"] > now - window else []
    # A site that has left the logging to the service will send no more clicks.
    if settings.clicks and newest["feedback"] < newest["events"] + HANDED_OVER_AFTER:
        times.append(newest["clicks"])
    return min(times) - window if times else None


def catalogues(settings: Settings) -> dict[str, Users | None]:
    return {"items": settings.items, "users": settings.users}


def catalogue_stamps(settings: Settings, section: str) -> dict[str, str]:
    """One stamp for the columns of the section's snapshots, and one for the files and how they are read."""
    table = catalogues(settings)[section]
    if table is None:
        return {f"{section}.shape": "", f"{section}.files": ""}
    files = list_files(table.path, f"{section}.path", table.format)
    listing = [(source_name(file.location, settings), file.size, file.modified) for file in files]
    shape = table.model_dump(include={"id", "features", "category", "category_separator"})
    return {
        f"{section}.shape": fingerprint(shape, list(table.features)),
        f"{section}.files": fingerprint(_stamped(table, {"path"}), listing),
    }


def chained_fingerprints(manifest: Manifest, settings: Settings) -> dict[date, Day]:
    """Give each day a fingerprint of its own digest, all earlier ones and the settings that shape samples."""
    unused = set() if settings.sampled else {"negatives", "negative_pool", "repeats"}
    shape = settings.samples.model_dump(exclude=unused)
    link = fingerprint(shape, settings.sampled, settings.timezone, list(settings.events.context.items()))
    link, chained = fingerprint(link, len(manifest.forgettings)), {}
    for day, totals in sorted(manifest.days.items()):
        # The digest of a day that retention has removed cannot show what is excluded from it later.
        link = fingerprint(link, day, totals.events, totals.digest, settings.excluded_on(day))
        chained[day] = totals.model_copy(update={"fingerprint": link})
    return chained


def is_valid(partition: Partition, days: dict[date, Day]) -> bool:
    return partition.last_day in days and days[partition.last_day].fingerprint == partition.fingerprint


def valid_prefix(samples: list[Partition], days: dict[date, Day]) -> list[Partition]:
    return list(takewhile(lambda partition: is_valid(partition, days), samples))


def has_same_event_rules(settings: Settings, manifest: Manifest) -> bool:
    """Whether the present settings would count the same stored rows as events."""
    same_feedback = not manifest.has_feedback or manifest.clicks_are_positives == clicks_are_positives(settings)
    return same_feedback and manifest.excluded == settings.excluded


def is_up_to_date(settings: Settings, manifest: Manifest) -> bool:
    """Whether the lake holds every file as it is now, read with the present settings."""
    stamps = {"events": reading_stamp(settings)}
    for section in catalogues(settings):
        stamps |= catalogue_stamps(settings, section)
    return (
        stamps == manifest.stamps
        and has_same_event_rules(settings, manifest)
        and manifest.forgettings.keys() == Forgotten(settings).names()
        and not unread_files(settings, manifest)
        and not _windows_have_closed(settings, manifest)
    )


def _windows_have_closed(settings: Settings, manifest: Manifest) -> bool:
    return manifest.open_from is not None and open_from(settings, manifest, now_ms()) is None


def days_if_fresh(settings: Settings, manifest: Manifest, wanted: WantedDays) -> list[date] | None:
    """The wanted days if the lake already has all that they need, else None."""
    if not is_up_to_date(settings, manifest):
        return None
    chosen = choose_days(manifest.retained_days(), wanted, settings)
    built = manifest.samples and manifest.samples[-1].last_day >= chosen[-1] and manifest.days[chosen[-1]].traffic
    return chosen if built and chained_fingerprints(manifest, settings) == manifest.days else None
