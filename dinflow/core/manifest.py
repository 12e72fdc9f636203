"""The list of what the lake holds. A folder that no manifest names does not exist."""

from datetime import date
from itertools import accumulate
from typing import Literal, NamedTuple

from pydantic import BaseModel

FORMAT = 1
MIN_DAYS = 3  # of a training: times may be whole days, and each part of the split needs one
MIN_LOOK_BACK = 7  # days

Origin = Literal["events", "clicks", "feedback"]


class Day(BaseModel):
    """A local day that has kept events."""

    events: int
    positives: int
    fingerprint: str
    """Of the day's events, every earlier day's, and the settings that shape samples."""
    digest: str = ""
    """Of the day's events alone."""
    open: bool = False
    """Whether all of them lie after the manifest's `open_from`."""
    changed: int = 0
    """When a build last found them changed, in epoch milliseconds."""


class Crowd(NamedTuple):
    """Who and what a day's events are of."""

    users: int
    by_new_users: int
    """Events."""
    of_new_items: int


class Partition(BaseModel):
    """A folder of Parquet that covers a range of days, both ends included."""

    first_day: date
    last_day: date
    folder: str
    fingerprint: str = ""
    """Of samples and tails: the fingerprint that the last day had when they were built."""
    crowds: dict[date, Crowd] = {}
    """Of samples."""


class Span(BaseModel):
    """The earliest, median and latest time in a file, in epoch milliseconds."""

    first: int
    middle: int
    last: int


class Source(BaseModel):
    """A file of events as it was when last read."""

    size: int
    modified: int
    key: str
    """What the lake's rows from this reading of the file hold in their column `source`."""
    rows: int = 0
    rejected: int = 0
    span: Span | None = None
    origin: Origin = "events"
    rotated: bool = False
    """Whether the lake holds rows that the file held once and holds no more."""


class Snapshot(BaseModel):
    """The catalogue or the profiles as they stood on a day."""

    day: date
    folder: str
    fingerprint: str


class Transitions(BaseModel):
    """A folder of DRN's transitions. Times are epoch milliseconds."""

    cutoff: int
    """The time that was asked for."""
    start: int
    until: int
    """The cutoff, less the whole hours before it that have no event."""
    folder: str
    fingerprint: str
    """Of the events before `until`, and the settings that shape transitions."""
    stamp: str
    """What the manifest alone tells of that: it also covers the rest of the cutoff's day."""


class Remainder(BaseModel):
    """What retention has kept of the events before a day: those that later histories and negatives reach."""

    before: date
    folder: str


class Manifest(BaseModel):
    format: int = FORMAT
    days: dict[date, Day] = {}
    """Also those that retention has removed, since every later fingerprint covers them."""
    samples: list[Partition] = []
    """Oldest first, without gaps and never stale. Each has the subfolders `samples` and `statistics`."""
    items: list[Snapshot] = []
    users: list[Snapshot] = []
    events: list[Partition] = []
    """Each retained day lies in exactly one of them."""
    remainder: Remainder | None = None
    excluded: list[tuple[int, int]] = []
    """The spans of time whose events are marked as left out."""
    forgettings: dict[str, date | None] = {}
    """For each list of forgotten users, in the order of forgetting, the first day that knew any of them."""
    tails: list[Partition] = []
    """A cache: every user's newest behaviours at the end of the newest partitions of samples."""
    transitions: list[Transitions] = []
    """Those built last, in the order of building."""
    rejects: list[str] = []
    sources: dict[str, Source] = {}
    stamps: dict[str, str] = {}
    """Fingerprints of the settings and files from which each table was made."""
    open_from: int | None = None
    """Epoch milliseconds. An impression from then on may yet get a click that the lake does not have."""
    retired: dict[str, float] = {}
    """Folders that an earlier manifest named, and the epoch second at which they were replaced."""

    def folders(self) -> set[str]:
        parts = {part.folder for part in (*self.samples, *self.events, *self.tails)}
        others = {snapshot.folder for snapshot in (*self.items, *self.users)} | set(self.rejects)
        return parts | others | {each.folder for each in (*self.transitions, self.remainder) if each}

    @property
    def horizon(self) -> date:
        """The first day that is retained."""
        return self.remainder.before if self.remainder else date.min

    def retained_days(self) -> dict[date, Day]:
        return {day: totals for day, totals in self.days.items() if day >= self.horizon}

    def settled(self, time: int) -> int:
        """That time, or the earlier one up to which labels are final."""
        return time if self.open_from is None else min(time, self.open_from)

    def built_days(self) -> list[date]:
        """Days that have samples, oldest first. The lake's later days are still partial."""
        return sorted(day for day in self.retained_days() if self.samples and day <= self.samples[-1].last_day)

    def training_days(self, day: date, events: int) -> tuple[list[date], list[date]]:
        """The newest whole days up to `day` that hold so many events, and those with their look-back. Oldest first.

        Each day's item statistics look back as far, so that the first looks like the last and like tomorrow.
        """
        days = [built for built in reversed(self.built_days()) if built <= day]
        totals = accumulate(self.days[built].events for built in days)
        window = days[: max(MIN_DAYS, 1 + sum(total < events for total in totals))]
        return window[::-1], days[: len(window) + max(MIN_LOOK_BACK, len(window))][::-1]

    def samples_between(self, first_day: date, last_day: date) -> list[Partition]:
        return [part for part in self.samples if part.first_day <= last_day and part.last_day >= first_day]


def snapshot_for(snapshots: list[Snapshot], day: date) -> Snapshot | None:
    """The snapshot in force on the day, or else the earliest."""
    in_force = [snapshot for snapshot in snapshots if snapshot.day <= day]
    return in_force[-1] if in_force else next(iter(snapshots), None)
