"""Decide what is fresh and which days to build, from the manifest and the files' sizes and times alone."""

import os
import time
from dataclasses import dataclass
from datetime import date
from itertools import accumulate, takewhile

from dinflow.core.days import DAY_MS, day_end
from dinflow.core.errors import InputError
from dinflow.core.fingerprint import fingerprint
from dinflow.core.forgotten import Forgotten
from dinflow.core.manifest import Day, Manifest, Partition
from dinflow.core.settings import Settings
from dinflow.core.settings.data import Users
from dinflow.core.sources import SourceFile, list_files
from dinflow.jobs.origins import Files, input_files

MIN_EVENTS = 200
STRAGGLER_SHARE = 0.02
HANDED_OVER_AFTER = 2 * DAY_MS


@dataclass(frozen=True)
class Order:
    """The days that were asked for. With no `last`, it is the log's last complete day."""

    first: date | None = None
    last: date | None = None
    for_training: bool = True


def source_name(file: SourceFile, settings: Settings) -> str:
    """Relative to the project's home, so that a project that is moved still knows its files."""
    return file.location if "://" in file.location else os.path.relpath(file.location, settings.home)


def reading_stamp(settings: Settings) -> str:
    events = settings.events
    # Context is stored by position, so its order counts.
    tables = [table and table.model_dump(exclude={"path", "max_rejected"}) for table in (events, settings.clicks)]
    return fingerprint(tables, list(events.context), settings.timezone)


def unread_files(settings: Settings, manifest: Manifest) -> Files:
    known = {name: (source.size, source.modified) for name, source in manifest.sources.items()}
    files = input_files(settings).items()
    return {
        file: origin for file, origin in files if known.get(source_name(file, settings)) != (file.size, file.modified)
    }


def open_from(settings: Settings, manifest: Manifest, now: int) -> int | None:
    """The site's clicks are complete up to the newest of them, and the service's up to `now`."""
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
    files = list_files(table.path, f"{section}.path")
    listing = [(source_name(file, settings), file.size, file.modified) for file in files]
    shape = table.model_dump(exclude={"path", "separator", "encoding", "columns", "query", "available"})
    return {
        f"{section}.shape": fingerprint(shape, list(table.features)),
        f"{section}.files": fingerprint(table.model_dump(exclude={"path"}), listing),
    }


def chain(manifest: Manifest, settings: Settings) -> dict[date, Day]:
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


def first_day_holding(manifest: Manifest, first: date, pool: int) -> date:
    """The latest day from which the days before `first` hold so many positives."""
    start = first
    for day in sorted((day for day in manifest.days if day < first), reverse=True):
        if pool <= 0:
            break
        start, pool = day, pool - manifest.days[day].positives
    return start


def last_complete_day(days: dict[date, Day], settings: Settings, now: float) -> date:
    """The last day that ended long enough ago, unless it holds only stragglers."""
    deadline = (now - settings.schedule.lateness_hours * 3600) * 1000
    ended = [day for day in sorted(days) if day_end(day, settings.timezone) <= deadline and not days[day].open]
    if not ended:
        raise InputError(
            f"No day of the log ended {settings.schedule.lateness_hours:g} hours ago or more. "
            f"Wait, or name a day to count as complete: --day {min(days)}."
        )
    # A quiet day is one at the lower quartile of events, not of days: stragglers can fill most of the days.
    sizes = sorted(days[day].events for day in ended)
    total = sum(sizes)
    quiet = next(size for size, below in zip(sizes, accumulate(sizes), strict=True) if below * 4 >= total)
    skipped = 0
    while (size := days[ended[-1]].events) < quiet * STRAGGLER_SHARE and skipped + size < total * STRAGGLER_SHARE:
        skipped += size
        ended.pop()
    return ended[-1]


def choose_days(days: dict[date, Day], order: Order, settings: Settings) -> list[date]:
    """The days of the order that have events. For training, those with too little behind them are left out."""
    if not days:
        raise InputError(f"{settings.events.path} holds no events. Add some, or mend `events.path`.")
    last = order.last or last_complete_day(days, settings, time.time())
    first = order.first or last
    if first > last:
        raise InputError(f"--from {first} is after the last day, {last}. Name an earlier one, or a later --day.")
    chosen = [day for day in sorted(days) if first <= day <= last]
    if not chosen:
        when = f"on {last}" if first == last else f"from {first} to {last}"
        mend = "Name a day that has events, or add that day's file."
        if settings.excluded_on(last):
            mend = "`quality.exclude` leaves them out, so there is nothing to train. Name another day."
        elif settings.retention.days and last < min(days):
            mend = "Retention removes old days. Name a later one."
        raise InputError(
            f"The log has no events {when} ({settings.timezone}); it runs from {min(days)} to {max(days)}. {mend}"
        )
    if not order.for_training:
        return chosen
    if days[chosen[-1]].open:
        raise InputError(
            f"No label of {chosen[-1]} is final yet: its impressions may still be clicked. Wait for later clicks, "
            "or for `events.attribution_minutes` to pass, or name an earlier day."
        )
    events = positives = 0
    faults = {}
    for day in sorted(days):
        events, positives = events + days[day].events, positives + days[day].positives
        faults[day] = _too_little(events, positives, day, settings)
    if fault := faults[chosen[-1]]:
        raise InputError(fault)
    return [day for day in chosen if not faults[day]]


def _too_little(events: int, positives: int, day: date, settings: Settings) -> str | None:
    if events < MIN_EVENTS:
        return (
            f"Too few samples: the log has {events} events up to {day}, and training needs {MIN_EVENTS}. "
            "Add events, or name a later day."
        )
    if settings.sampled or 0 < positives < events:
        return None
    mend = "Mend `events.label`" + (", or leave it out so that negatives are sampled." if positives else ".")
    return f"One class only: all {events:,} events up to {day} are {'positive' if positives else 'negative'}. {mend}"


def is_up_to_date(settings: Settings, manifest: Manifest) -> bool:
    """Whether the lake holds every file as it is now, read with the present settings."""
    stamps = {"events": reading_stamp(settings)}
    for section in catalogues(settings):
        stamps |= catalogue_stamps(settings, section)
    return (
        stamps == manifest.stamps
        and manifest.excluded == settings.excluded
        and len(manifest.forgettings) >= len(Forgotten(settings).lists())
        and not unread_files(settings, manifest)
        and not _windows_have_closed(settings, manifest)
    )


def _windows_have_closed(settings: Settings, manifest: Manifest) -> bool:
    return manifest.open_from is not None and open_from(settings, manifest, time.time_ns() // 1_000_000) is None


def days_if_fresh(settings: Settings, manifest: Manifest, order: Order) -> list[date] | None:
    """The order's days if the lake already has all that they need, else None."""
    if not is_up_to_date(settings, manifest):
        return None
    chosen = choose_days(manifest.retained_days(), order, settings)
    built = manifest.samples and manifest.samples[-1].last_day >= chosen[-1]
    return chosen if built and chain(manifest, settings) == manifest.days else None
