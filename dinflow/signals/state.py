"""What is known of items and users at a moment. It takes in events, and answers with candidates and their signals.

An answer is a function of the events that it sees and of nothing else. So the service, which adds events as they
come, gives the same as a replay, which loads a stretch of the lake and asks about earlier moments.
"""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from dinflow.core.arrays import id_hashes, with_room
from dinflow.core.days import HOUR_MS
from dinflow.signals.affinity import affinities
from dinflow.signals.compiled import compiled, positions_of
from dinflow.signals.event_log import NOBODY, EventColumns, EventLog, Index
from dinflow.signals.retrieval import LeftOut, retrieve
from dinflow.signals.values import LOOK_BACK, Visible, signal_values

EVENTS = pa.schema({"user_id": pa.string(), "item_id": pa.string(), "time": pa.int64(), "label": pa.int32()})
NO_HASHES = np.zeros(0, np.uint64)
UNKNOWN = -1
LEAST_LIFE, LIFE_IN_POSITIVES = 24 * HOUR_MS, 10_000


class Candidates(NamedTuple):
    ids: list[str]
    values: np.ndarray  # [candidates, values.SIZE]


class Numbering:
    """Numbers ids as they come, and keeps their hashes."""

    def __init__(self, ids: Sequence[str] = ()) -> None:
        self.ids, self.hashes = list(ids), id_hashes(ids)
        self._numbers = {known: number for number, known in enumerate(ids)}

    def find(self, ids: Iterable[str]) -> np.ndarray:
        return np.array([self._numbers.get(each, UNKNOWN) for each in ids], np.int32)

    def add(self, ids: pa.ChunkedArray) -> np.ndarray:
        encoded = ids.combine_chunks().dictionary_encode()
        distinct, start = encoded.dictionary.to_pylist(), len(self.ids)
        self.ids += (new := [each for each in distinct if each not in self._numbers])
        self._numbers.update(zip(new, range(start, len(self.ids)), strict=True))
        self.hashes = with_room(self.hashes, len(self.ids))
        self.hashes[start : len(self.ids)] = id_hashes(new)
        return np.asarray(self.find(distinct)[encoded.indices.to_numpy()])


class Signals:
    """Not safe for threads while events are added."""

    def __init__(self, anonymous: Sequence[str] = (), unavailable: Iterable[str] = ()) -> None:
        self.taken, self.passed = EventLog(), EventLog()
        self.items, self.users = Numbering(), Numbering([""])
        self._anonymous, self.unavailable = id_hashes(anonymous), np.sort(id_hashes(unavailable))

    def add(self, events: pa.Table) -> None:
        """Take in rows of EVENTS, in any order. Each `time` is that from which the label is known."""
        items, people = self.items.add(events["item_id"]), id_hashes(events["user_id"])
        positive = events["label"].to_numpy() == 1
        # An anonymous id is many people, whose items do not go together.
        linked, users = positive & ~np.isin(people, self._anonymous), np.full(len(items), NOBODY, np.int32)
        users[linked] = self.users.add(events["user_id"].filter(linked))
        new = EventColumns(events["time"].to_numpy(), people * np.uint64(31) + self.items.hashes[items], items, users)
        for log, own in ((self.taken, positive), (self.passed, ~positive)):
            # One that is out of sight already would only cost a merge of the whole log.
            oldest = log.events.times[-LOOK_BACK] if len(log) >= LOOK_BACK else 0
            log.add(new.take(own & (new.times >= oldest)))

    def drop_old(self) -> None:
        """Free what no answer from now on can see, once that is half as much again as the look-back."""
        if max(len(self.taken), len(self.passed)) < 1.5 * LOOK_BACK:
            return
        taken, passed = (log.events.take(slice(-LOOK_BACK, None)) for log in (self.taken, self.passed))
        items, users = np.union1d(taken.items, passed.items), np.union1d([NOBODY], taken.users)
        self.items = Numbering([self.items.ids[each] for each in items.tolist()])
        self.users = Numbering([self.users.ids[each] for each in users.tolist()])
        self.taken, self.passed = EventLog(), EventLog()
        for log, events in ((self.taken, taken), (self.passed, passed)):
            log.add(events._replace(items=items.searchsorted(events.items), users=users.searchsorted(events.users)))

    @property
    def list_life(self) -> int:
        """The milliseconds for which a batch list is expected to be used: a day, or longer where events are few."""
        times = self.taken.events.times[-LIFE_IN_POSITIVES:]
        # From the median, which a stray old event does not move.
        return max(LEAST_LIFE, 2 * int(times[-1] - times[len(times) // 2]) if len(times) else 0)

    def at(self, user: str, seeds: Sequence[str], times: Sequence[int], time: int, before: int | None = None) -> Moment:
        """A list for use until `time`, from the events `before` a time, or from all. The history is oldest first."""
        numbers, moments = self.items.find(seeds), np.array(times, np.int64)
        return Moment(self, int(self.users.find([user])[0]), numbers, moments, time, before)


class Moment:
    """One request's view of the signals. Items are numbers of `Signals.items`, and seeds are oldest first."""

    def __init__(
        self, signals: Signals, user: int, seeds: np.ndarray, times: np.ndarray, time: int, before: int | None
    ) -> None:
        self._signals, self._user, self._times, self._time = signals, user, times[::-1].copy(), time
        self._taken, self._passed = (
            Visible(log.arrays, max(end - LOOK_BACK, 0), end)
            for log in (signals.taken, signals.passed)
            for end in [log.position(before)]
        )
        log, first, end = self._taken
        self._history, self._seeds = seeds, _newest_first(log.by_item, seeds, first, end)
        self._related = affinities(log, user, self._seeds, self._times, first, end)

    def own_items(self) -> np.ndarray:
        """The sorted hashes of what the user took, in the history or the look-back."""
        log, first, end = self._taken
        own = np.concatenate([log.items[positions_of(log.by_user, self._user, first, end)], self._history])
        return np.unique(self._signals.items.hashes[own[own != UNKNOWN]])

    def retrieve(self, count: int, excluded: np.ndarray = NO_HASHES, least: int = 0) -> tuple[np.ndarray, np.ndarray]:
        """Up to `count` available items whose hashes are not among the sorted `excluded`, and their sources' bits."""
        log, first, end = self._taken
        left_out = LeftOut(self._signals.items.hashes, excluded, self._signals.unavailable)
        return retrieve(log.items[first:end], self._related, self._seeds, left_out, count, least)

    def values(self, items: np.ndarray) -> np.ndarray:
        return signal_values(self._taken, self._passed, self._related, self._seeds, self._times, self._time, items)

    def retrieved(self, count: int, excluded: np.ndarray, least: int) -> Candidates:
        items, _ = self.retrieve(count, excluded, least)
        return Candidates([self._signals.items.ids[item] for item in items.tolist()], self.values(items))

    def given(self, ids: list[str]) -> Candidates:
        return Candidates(ids, self.values(self._signals.items.find(ids)))


@compiled
def _newest_first(by_item: Index, seeds: np.ndarray, first: int, end: int) -> np.ndarray:
    """Reverse the seeds. One with no event in sight is UNKNOWN, whether or not it still has a number."""
    seen = np.full(len(seeds), UNKNOWN, np.int32)
    for age in range(len(seeds)):
        if len(positions_of(by_item, seeds[-1 - age], first, end)):
            seen[age] = seeds[-1 - age]
    return seen
