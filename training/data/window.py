"""The samples that one version learns from, and their split by time into training, validation and gate rows."""

from collections.abc import Iterator
from datetime import date
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa

from dinflow.core.days import day_of, moment_text
from dinflow.core.errors import DinflowError, InputError
from dinflow.lake.manifest import MIN_LOOK_BACK, Manifest, snapshots_seen
from dinflow.lake.storage import Lake
from dinflow.registry.versions import Policy
from dinflow.settings import Settings
from dinflow.signals.item_counts import ItemCounts
from dinflow.training.data.vocabulary import Vocabulary

HELD_OUT_SHARE = 0.05
SMALL_LOG_SHARE = 0.15
ENOUGH_HELD_OUT, ENOUGH_REQUESTS = 2_000, 400
MAX_HELD_OUT_CANDIDATES = 50_000


class Span(NamedTuple):
    """Epoch milliseconds, from `start` up to but without `end`."""

    start: int
    end: int

    def holds(self, times: np.ndarray) -> np.ndarray:
        return (times >= self.start) & (times < self.end)


class Split(NamedTuple):
    train: Span
    validation: Span
    gate: Span


class Window:
    """Folders of samples, with the snapshots of the catalogue and the profiles that their rows see."""

    policy: Policy = "ranker"
    until = 0  # as in `Version`
    data_fingerprint: str

    def __init__(self, settings: Settings, manifest: Manifest, day: date, folders: list[str], span: Span) -> None:
        self.settings, self.day, self.span, self.folders = settings, day, span, folders
        self.models, self.label = list[str](settings.models), str(day)
        self.lake, self.manifest, self.forgettings = Lake.of(settings), manifest, len(manifest.forgettings)
        self.changed = max((totals.changed for each, totals in manifest.days.items() if each <= day), default=0)
        self.items, self.users = (
            snapshots_seen(snapshots, day, span.start, settings.end_of) if table else []
            for table, snapshots in ((settings.items, manifest.items), (settings.users, manifest.users))
        )

    @cached_property
    def split(self) -> Split:
        held_out = self.held_out_size()
        gate = self.newest(held_out, before=self.span.end)
        validation = self.newest(held_out, before=gate.start)
        return Split(Span(self.span.start, validation.start), validation, gate)

    @property
    def snapshot_fingerprints(self) -> list[str | None]:
        newest = [own[-1].fingerprint if own else None for own in (self.items, self.users)]
        return newest + [
            f"{each.fingerprint} {later.known}" for own in (self.items, self.users) for each, later in pairwise(own)
        ]

    def user_rows(self, columns: list[str] | None = None) -> Iterator[pa.RecordBatch]:
        for folder in self.folders:
            yield from self.lake.batches(f"{folder}/samples", columns)

    def count(self, span: Span) -> int:
        return sum(len(times) for times in self._times(span))

    def count_requests(self, span: Span) -> int:
        """The lake keeps a request's samples together."""
        count = 0
        for rows in self.user_rows(["samples.list.element.time"]):
            times, users = rows["samples"].flatten().field("time").to_numpy(), rows["samples"].value_parent_indices()
            count += int((span.holds(times) & (np.diff([times, users], prepend=-1) != 0).any(0)).sum())
        return count

    @cached_property
    def request_size(self) -> float:
        """The mean number of rows that are ordered together. In a log of positives each is a list of its own."""
        return 1 if self.settings.sampled else max(self.count(self.span) / max(self.count_requests(self.span), 1), 1)

    def held_out_size(self) -> int:
        """The rows of a held-out part. That is hours of a big log, and weeks of a sparse one."""
        count = self.count(self.span)
        enough = max(ENOUGH_HELD_OUT, ENOUGH_REQUESTS * self.request_size)
        wanted = max(HELD_OUT_SHARE * count, min(enough, SMALL_LOG_SHARE * count), 1)
        return int(min(wanted, MAX_HELD_OUT_CANDIDATES // self.settings.candidates))

    def newest(self, count: int, before: int) -> Span:
        """Find the span of the newest `count` rows before a time. Equal times stay together."""
        newest = np.empty(0, np.int64)
        for times in self._times(Span(self.span.start, before)):
            newest = np.concatenate([newest, times])
            if len(newest) > count:
                newest = np.partition(newest, -count)[-count:]
        return Span(int(newest.min(initial=before)), before)

    def _times(self, span: Span) -> Iterator[np.ndarray]:
        for rows in self.user_rows(["samples.list.element.time"]):
            times = rows["samples"].flatten().field("time").to_numpy()
            yield times[span.holds(times)]


class DayWindow(Window):
    """The newest whole days up to `day` that hold `training.window_events`, in one pinned manifest."""

    def __init__(self, settings: Settings, day: date) -> None:
        manifest = Lake.of(settings).manifest()
        if day not in manifest.built_days():
            raise InputError(f"The lake has no samples for {day}. Build them with `dinflow run --day {day}`.")
        self.days, self.counted_days = manifest.training_days(day, settings.training.window_events)
        span = Span(settings.start_of(self.days[0]), manifest.final_until(settings.end_of(day)))
        folders = [partition.folder for partition in manifest.samples_between(self.days[0], day)]
        super().__init__(settings, manifest, day, folders, span)
        self.look_back = max(MIN_LOOK_BACK, len(self.days))
        """Days of item statistics."""
        self.counted_partitions = manifest.samples_between(self.counted_days[0], day)
        self.fingerprints = {each: totals.fingerprint for each, totals in manifest.days.items()}
        self.data_fingerprint = self.fingerprints[day]


class ReplayWindow(Window):
    """The transitions that DRN's major update replays, up to a cutoff time."""

    policy = "drn"

    def __init__(self, settings: Settings, cutoff: int) -> None:
        manifest = Lake.of(settings).manifest()
        built = next((each for each in manifest.transitions if each.cutoff == cutoff), None)
        if built is None:
            raise DinflowError("The lake has no transitions for this time. Build them again: clear the run's tasks.")
        day, span = day_of(built.until + settings.day_lead - 1, settings.timezone), Span(built.start, built.until)
        super().__init__(settings, manifest, day, [built.folder], span)
        self.data_fingerprint, self.until, self.models = built.fingerprint, built.until, ["drn"]
        self.label = moment_text(built.until, settings.timezone)

    @cached_property
    def split(self) -> Split:
        held_out = self.held_out_size()
        gate = self.newest(held_out, before=self.span.end)
        validation = self.newest(max(held_out // 2, 1), before=gate.start)
        return Split(self.newest(self.settings.drn.replay_events, before=validation.start), validation, gate)

    def table(self, name: str) -> pd.DataFrame:
        return self.lake.table(f"{self.folders[0]}/{name}").to_pandas()

    @cached_property
    def counted_items(self) -> list[str]:
        return list(self.table("counts")["item_id"].unique())

    def hourly_counts(self, items: Vocabulary) -> ItemCounts:
        counts = self.table("counts")
        numbers = items.encode(pa.array(counts["item_id"].to_numpy(), pa.string()))
        return ItemCounts(numbers, counts["hour"].to_numpy(), counts[["shown", "taken"]].to_numpy())


def open_window(settings: Settings, when: date | int) -> DayWindow | ReplayWindow:
    """The rankers' window for a day, or DRN's for a cutoff in epoch milliseconds."""
    return DayWindow(settings, when) if isinstance(when, date) else ReplayWindow(settings, when)
