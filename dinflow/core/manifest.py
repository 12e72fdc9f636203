"""The list of what the lake holds. A folder that no manifest names does not exist."""

from datetime import date
from typing import Literal

from pydantic import BaseModel

FORMAT = 1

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


class Partition(BaseModel):
    """A folder of Parquet that covers a range of days, both ends included."""

    first_day: date
    last_day: date
    folder: str
    fingerprint: str = ""
    """Of samples and tails: the fingerprint that the last day had when they were built."""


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


class Manifest(BaseModel):
    format: int = FORMAT
    days: dict[date, Day] = {}
    samples: list[Partition] = []
    """Oldest first, without gaps and never stale. Each has the subfolders `samples` and `statistics`."""
    items: list[Snapshot] = []
    users: list[Snapshot] = []
    events: list[Partition] = []
    """Each day lies in exactly one of them."""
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
        return parts | others | {each.folder for each in self.transitions}

    def settled(self, time: int) -> int:
        """That time, or the earlier one up to which labels are final."""
        return time if self.open_from is None else min(time, self.open_from)

    def built_days(self) -> list[date]:
        """Days that have samples, oldest first. The lake's later days are still partial."""
        return sorted(day for day in self.days if self.samples and day <= self.samples[-1].last_day)

    def samples_between(self, first_day: date, last_day: date) -> list[Partition]:
        return [part for part in self.samples if part.first_day <= last_day and part.last_day >= first_day]


def snapshot_for(snapshots: list[Snapshot], day: date) -> Snapshot | None:
    """The snapshot in force on the day, or else the earliest."""
    in_force = [snapshot for snapshot in snapshots if snapshot.day <= day]
    return in_force[-1] if in_force else next(iter(snapshots), None)
