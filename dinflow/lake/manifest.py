"""The list of what the lake holds. A folder that no manifest names does not exist."""

import shlex
from collections.abc import Callable
from datetime import date
from itertools import accumulate
from typing import Literal, NamedTuple

from pydantic import BaseModel, Field

FORMAT = 1
MIN_DAYS = 3  # of a training: times may be whole days, and each part of the split needs one
MIN_LOOK_BACK = 7  # days
KEPT_CHANGES = 200
NEVER = 2**62
"""The time at which an anonymous user's events enter a history."""

Origin = Literal["events", "clicks", "feedback"]
Spelling = Literal["whole", "text", "float"]
"""Of ids: `7` for both `7` and `7.0`; each as it is written; or `7.0` for both."""


class Traffic(NamedTuple):
    """Signs of a fault in a day's logging. All but `hours` count events, of users who are not anonymous."""

    repeats: int
    """That have the user, item and label of an earlier event of the day."""
    quick_repeats: int
    """That have them a moment later."""
    busiest_user: int
    hours: int
    """That are not next to empty."""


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
    traffic: Traffic | None = None
    """Measured once the day has samples."""


class UserCounts(NamedTuple):
    """A day's number of users, and of events by new users and of new items."""

    users: int
    by_new_users: int
    """Events."""
    of_new_items: int


class Partition(BaseModel, validate_by_name=True, serialize_by_alias=True):
    """A folder of Parquet that covers a range of days, both ends included."""

    first_day: date
    last_day: date
    folder: str
    fingerprint: str = ""
    """Of samples and tails: the fingerprint that the last day had when they were built."""
    user_counts: dict[date, UserCounts] = Field({}, validation_alias="crowds", serialization_alias="crowds")
    """Of samples."""


class TimeRange(BaseModel):
    """The earliest and the latest time in a file, in epoch milliseconds."""

    first: int
    last: int


class Source(BaseModel):
    """A file of events as it was when last read."""

    size: int
    modified: int
    key: str
    """What the lake's rows from this reading of the file hold in their column `source`. It starts with `file_key`."""
    rows: int = 0
    rejected: int = 0
    span: TimeRange | None = None
    origin: Origin = "events"
    kept: int = 0
    """Rows in the lake that the file held once and holds no more."""
    rotated: bool = False
    """Whether there are also such rows from dinflow 0.1, whose `source` does not tell their file."""

    @property
    def file_key(self) -> str:
        """The part of `key` that all readings of a file share."""
        return self.key.partition(".")[0]


class FileChange(BaseModel):
    """What became of a file's earlier rows when it was read again, or retracted."""

    time: int
    file: str
    kept: int = 0
    """Rows that the file no longer holds, and that stay."""
    relabelled: int = 0
    removed: int = 0
    retracted: int = 0

    def __str__(self) -> str:
        # With no range, it would drop all of a rolling export's past.
        retract = f"dinflow retract {shlex.quote(self.file)} --from TIME --until TIME"
        told = {
            f"kept {self.kept:,} rows that it no longer holds (if they are wrong: {retract})": self.kept,
            f"gave {self.relabelled:,} rows its new label": self.relabelled,
            f"removed {self.removed:,} rows that it no longer holds, as it is the same export made again": self.removed,
            f"retracted {self.retracted:,} rows": self.retracted,
        }
        return f"{self.file}: the lake {', and '.join(words for words, rows in told.items() if rows)}."


class Snapshot(BaseModel):
    """The catalogue or the profiles as they stood on a day."""

    day: date
    folder: str
    fingerprint: str
    known: int | None = None
    """Epoch milliseconds. It tells nothing of events from then on. Left out, that is the end of its day."""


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
    changes: list[FileChange] = []
    """The newest, oldest first."""
    clicks_are_positives: bool | None = None
    """How the service's feedback among the events was taken."""
    id_spellings: dict[str, Spelling] | None = None
    """By column, where it is not `whole`. None until the events have been looked at."""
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

    def event_folders(self, first: date = date.min, last: date = date.max) -> list[str]:
        folders = [part.folder for part in self.events if part.first_day <= last and part.last_day >= first]
        return [self.remainder.folder, *folders] if self.remainder and first < self.horizon else folders

    def first_day_holding(self, positives: int, before: date) -> date:
        """The latest day from which the days before that one hold so many positives."""
        start = before
        for day in sorted((day for day in self.days if day < before), reverse=True):
            if positives <= 0:
                break
            start, positives = day, positives - self.days[day].positives
        return start

    def with_changes(self, changes: list[FileChange]) -> Manifest:
        return self.model_copy(update={"changes": [*self.changes, *changes][-max(KEPT_CHANGES, len(changes)) :]})

    @property
    def has_feedback(self) -> bool:
        return any(source.origin == "feedback" for source in self.sources.values())

    def final_until(self, time: int) -> int:
        """Cap a time at the point up to which labels are final."""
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


def snapshots_seen(snapshots: list[Snapshot], day: date, start: int, end_of: Callable[[date], int]) -> list[Snapshot]:
    """Select the snapshots that rows from `start` to the day's end may see, oldest first."""
    if (newest := snapshot_for(snapshots, day)) is None:
        return []
    seen = [each.model_copy(update={"known": each.known or end_of(each.day)}) for each in snapshots]
    seen = seen[: snapshots.index(newest) + 1]
    # Before the first is known, rows have nothing older to see.
    first = max((place for place, each in enumerate(seen) if (each.known or 0) <= start), default=0)
    return [each for each in seen[first:-1] if each is seen[first] or (each.known or 0) < end_of(day)] + seen[-1:]


def snapshot_for(snapshots: list[Snapshot], day: date) -> Snapshot | None:
    """The snapshot in force on the day, or else the earliest."""
    in_force = [snapshot for snapshot in snapshots if snapshot.day <= day]
    return in_force[-1] if in_force else next(iter(snapshots), None)
