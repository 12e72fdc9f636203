"""The samples that a day's models learn from, and their split by time."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from dinflow.core.days import day_end, day_start
from dinflow.core.errors import InputError
from dinflow.core.lake import Lake
from dinflow.core.manifest import Snapshot, snapshot_for
from dinflow.core.settings import Settings

MIN_DAYS = 3  # times may be whole days, and each part of the split needs one
MIN_LOOK_BACK = 7  # days
HELD_OUT_SHARE = 0.05
SMALL_LOG_SHARE = 0.15
ENOUGH_HELD_OUT = 2_000
MAX_HELD_OUT_CANDIDATES = 50_000


class Span(NamedTuple):
    """Epoch milliseconds, from `start` up to but without `end`."""

    start: int
    end: int

    def holds(self, times: np.ndarray) -> np.ndarray:
        return (times >= self.start) & (times < self.end)


@dataclass(frozen=True)
class Split:
    train: Span
    validation: Span
    gate: Span


class Window:
    """The newest whole days up to `day` that hold `training.window_events`, in one pinned manifest."""

    def __init__(self, settings: Settings, day: date) -> None:
        self.settings, self.day = settings, day
        self.lake = Lake.of(settings)
        manifest = self.lake.manifest()
        days = [built for built in reversed(manifest.built_days()) if built <= day]
        if day not in days:
            raise InputError(f"The lake has no samples for {day}. Build them with `dinflow run --day {day}`.")
        totals = np.cumsum([manifest.days[built].events for built in days])
        wanted = max(MIN_DAYS, int(np.searchsorted(totals, settings.training.window_events)) + 1)
        self.days = days[:wanted][::-1]
        self.span = Span(day_start(self.days[0], settings.timezone), day_end(day, settings.timezone))
        self.partitions = manifest.samples_between(self.days[0], day)
        self.look_back = max(MIN_LOOK_BACK, len(self.days))
        """Days of item statistics. Each day gets as many, so that the first looks like the last and like tomorrow."""
        self.counted_days = days[: len(self.days) + self.look_back][::-1]
        self.counted_partitions = manifest.samples_between(self.counted_days[0], day)
        self.items = snapshot_for(manifest.items, day) if settings.items else None
        self.users = snapshot_for(manifest.users, day) if settings.users else None
        self.fingerprints = {built: manifest.days[built].fingerprint for built in days}
        self.data_fingerprint = self.fingerprints[day]

    def user_rows(self, columns: list[str] | None = None) -> Iterator[pa.RecordBatch]:
        for partition in self.partitions:
            yield from self.lake.batches(f"{partition.folder}/samples", columns)

    def snapshot(self, snapshot: Snapshot | None) -> pa.Table:
        return self.lake.table(snapshot.folder) if snapshot else pa.table({"id": pa.array([], pa.string())})

    @cached_property
    def split(self) -> Split:
        """Train, validation, gate. The last two are sized by rows, and equal times stay together."""
        count = sum(len(times) for times in self._times(self.span))
        wanted = max(HELD_OUT_SHARE * count, min(ENOUGH_HELD_OUT, SMALL_LOG_SHARE * count), 1)
        held_out = int(min(wanted, MAX_HELD_OUT_CANDIDATES // self.settings.candidates))
        gate = self._newest(held_out, before=self.span.end)
        validation = self._newest(held_out, before=gate.start)
        return Split(Span(self.span.start, validation.start), validation, gate)

    def _newest(self, count: int, before: int) -> Span:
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
