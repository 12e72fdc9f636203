"""Folders of samples in the lake, one row a user, and spans of time within them."""

from collections.abc import Iterator
from datetime import date
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from dinflow.lake.manifest import Manifest, snapshots_seen
from dinflow.lake.storage import Lake
from dinflow.settings import Settings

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


class SampleRows:
    """With the snapshots of the catalogue and the profiles that its rows see. The last is in force on `day`."""

    def __init__(self, settings: Settings, manifest: Manifest, day: date, folders: list[str], span: Span) -> None:
        self.settings, self.day, self.span, self.folders = settings, day, span, folders
        self.lake, self.forgettings = Lake.of(settings), len(manifest.forgettings)
        self.changed = max((totals.changed for each, totals in manifest.days.items() if each <= day), default=0)
        self.items, self.users = (
            snapshots_seen(snapshots, day, span.start, settings.end_of) if table else []
            for table, snapshots in ((settings.items, manifest.items), (settings.users, manifest.users))
        )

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

    def held_out_size(self) -> int:
        """In rows, so that a held-out part is hours of a big log and weeks of a sparse one."""
        count = self.count(self.span)
        wanted = max(HELD_OUT_SHARE * count, min(ENOUGH_HELD_OUT, SMALL_LOG_SHARE * count), 1)
        return int(min(wanted, MAX_HELD_OUT_CANDIDATES // self.settings.candidates))

    def newest(self, count: int, before: int) -> Span:
        """The span of so many rows. Equal times stay together."""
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
