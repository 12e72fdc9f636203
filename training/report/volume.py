"""The day's data against the days before."""

from dataclasses import dataclass
from datetime import date
from statistics import median

from dinflow.lake.manifest import Manifest

EARLIER_DAYS = 7


@dataclass(frozen=True)
class Volume:
    events: float
    positives: float
    click_rate: float


@dataclass(frozen=True)
class Volumes:
    days: dict[date, Volume]
    """Newest first."""
    today: Volume
    usual: Volume | None
    """The medians of the earlier days."""


def volumes(manifest: Manifest, day: date) -> Volumes:
    newest = sorted((each for each in manifest.days.items() if each[0] <= day), reverse=True)[: 1 + EARLIER_DAYS]
    figures = {when: (each.events, each.positives, each.positives / max(each.events, 1)) for when, each in newest}
    day = newest[0][0]
    earlier = [each for when, each in figures.items() if when < day]
    usual = Volume(*map(median, zip(*earlier, strict=True))) if earlier else None
    return Volumes({when: Volume(*each) for when, each in figures.items()}, Volume(*figures[day]), usual)
