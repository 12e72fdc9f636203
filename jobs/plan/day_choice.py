"""Which days to build and train, from the counts of the log's days. Needs no Spark."""

import time
from dataclasses import dataclass
from datetime import date
from itertools import accumulate

from dinflow.core.days import day_end
from dinflow.core.errors import InputError
from dinflow.lake.manifest import Day
from dinflow.settings import Settings

MIN_EVENTS = 200
STRAGGLER_SHARE = 0.02


@dataclass(frozen=True)
class WantedDays:
    """The days that were asked for. With no `last`, it is the log's last complete day."""

    first: date | None = None
    last: date | None = None
    for_training: bool = True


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


def choose_days(days: dict[date, Day], wanted: WantedDays, settings: Settings) -> list[date]:
    """Choose the wanted days that have events. For training, those with too little past are left out."""
    if not days:
        raise InputError(f"{settings.events.path} holds no events. Add some, or mend `events.path`.")
    last = wanted.last or last_complete_day(days, settings, time.time())
    first = wanted.first or last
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
    if not wanted.for_training:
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
