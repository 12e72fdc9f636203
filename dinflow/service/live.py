"""The lake's last built day, brought up to the present from the logs of all services that share the home."""

from collections import deque
from collections.abc import Iterable
from pathlib import Path
from threading import Lock

import numpy as np
import pyarrow as pa

from dinflow.core.arrays import id_hashes
from dinflow.core.days import now_ms
from dinflow.jobs.plan.source_names import source_name
from dinflow.lake.feedback import ClickRecord, Impression, PostedEvent, clicks_are_positives
from dinflow.lake.manifest import Manifest
from dinflow.service.feedback_log import FeedbackLog, LogReader, Record
from dinflow.service.lake_view import LakeView
from dinflow.service.recent import RecentBehaviours, counted_once
from dinflow.settings import Settings
from dinflow.signals.history import Behaviour, history_at, taken_columns
from dinflow.signals.replay import signals_at
from dinflow.signals.rules import strongest_rule
from dinflow.signals.state import EVENTS, NO_HASHES, Candidates

MAX_OPEN = 200_000  # impressions that may still be clicked; past it, the oldest count as passed over only after a build
type Row = tuple[str, str, int, int]


class LiveState:
    def __init__(self, settings: Settings, manifest: Manifest) -> None:
        self._settings, self._log, self._lock = settings, FeedbackLog(settings.feedback_folder), Lock()
        self.lake, self.recent = LakeView(settings, manifest), RecentBehaviours(settings)
        self._signals, self._rule = signals_at(settings, manifest, self.lake.end + settings.day_lead), ""
        self._open, self._excluded = deque[tuple[int, str]](maxlen=MAX_OPEN), settings.excluded
        self._ingested: dict[Path, int] = {}
        """How many bytes of each file the lake has read."""
        finished = {}
        for path in self._log.files():
            if source := manifest.sources.get(source_name(str(path), settings)):
                self._ingested[path] = source.size
                if source.span and source.span.last < self.lake.feedback_from:
                    finished[path] = source.size
        self._reader = LogReader(finished)
        self.catch_up(self._log.files())

    def catch_up(self, files: Iterable[Path]) -> None:
        """Take in what has been appended to these files, and the impressions whose window has closed."""
        with self._lock:
            for path, records in self._reader.new_records(files):
                self._add([row for end, record in records for row in self._take(record, end, path)])
            self._add(list(self._passed_over()))

    def history(self, user: str, now: int) -> tuple[list[Behaviour], np.ndarray]:
        """The user's history at that time, and the hashes of all that they have taken."""
        stored, taken = self.lake.past_of(user)
        served = [each for each in self.recent.of(user) if each.shown >= self.lake.feedback_from]
        # The site's clock may be ahead.
        posted = [each._replace(time=min(each.time, now - 1)) for each in {*self.recent.posted_by(user)} - {*stored}]
        # The lake may have the served ones too: as they are, as the site logged them, or from before their click came.
        behaviours = counted_once([*stored, *posted], served, self._settings.events.attribution_ms)
        history = history_at(behaviours, now, self._settings.samples)
        return history, np.concatenate([taken, id_hashes({*taken_columns(history)[0], *self.recent.taken_by(user)})])

    def candidates(
        self, user: str, history: list[Behaviour], time: int, given: list[str] | None, top: int, taken: np.ndarray
    ) -> Candidates:
        """The given ones, or else retrieved ones, with their signals."""
        wanted = self._settings.recommend
        with self._lock:
            moment = self._signals.at(user, *taken_columns(history), time)
            if given is not None:
                return moment.given(given)
            return moment.retrieved(
                max(wanted.candidates, top), np.sort(taken) if wanted.exclude_taken else NO_HASHES, top
            )

    def available(self, items: list[str]) -> np.ndarray:
        unavailable = self._signals.unavailable
        if not len(unavailable):
            return np.ones(len(items), bool)
        hashes = id_hashes(items)
        return np.asarray(unavailable[unavailable.searchsorted(hashes) % len(unavailable)] != hashes)

    def rule(self) -> str:
        """The strongest simple rule, chosen when it is first asked for."""
        if not self._rule:
            with self._lock:
                self._rule = strongest_rule(self._signals, self._settings.sampled)
        return self._rule

    def _take(self, record: Record, end: int, path: Path) -> Iterable[Row]:
        """Note a record in the users' recent behaviours, and return its events for the signals."""
        if isinstance(record, PostedEvent):
            is_built = record.time < self.lake.end and end <= self._ingested.get(path, 0)
            is_excluded = any(start <= record.time < until for start, until in self._excluded)
            if not (is_built or is_excluded) and (record.label or not self._settings.sampled):
                self.recent.posted(record)
                return (
                    [] if self.recent.has_click_for(record) else [(record.user, record.item, record.time, record.label)]
                )
        elif isinstance(record, ClickRecord):
            if impression := self._log.impression(record.request):
                new = set(record.clicked) - self.recent.clicks_on(impression) - self.recent.posted_on(impression, (1,))
                self.recent.clicked(impression, record.clicked, record.time)
                return self._rows(impression, new, record.time, 1)
        elif record.time >= self.lake.feedback_from:
            self.recent.shown(record)
            self._open.extend([] if self._settings.sampled else [(record.time, record.request)])
        return []

    def _passed_over(self) -> Iterable[Row]:
        window = self._settings.events.attribution_ms
        while self._open and self._open[0][0] + window < now_ms():
            if impression := self._log.impression(self._open.popleft()[1]):
                passed = (
                    set(impression.items)
                    - self.recent.clicks_on(impression)
                    - self.recent.posted_on(impression, (0, 1))
                )
                yield from self._rows(impression, passed, impression.time + window, 0)

    def _rows(self, impression: Impression, items: set[str], time: int, label: int) -> list[Row]:
        counts = clicks_are_positives(self._settings) and max(time, impression.time) >= self.lake.feedback_from
        return [(impression.user, item, time, label) for item in items] if counts else []

    def _add(self, rows: list[Row]) -> None:
        if rows:
            self._signals.add(pa.table([*zip(*rows, strict=True)], schema=EVENTS))
            self._signals.drop_old()
