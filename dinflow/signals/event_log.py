"""Events in order of time, indexed by item and by user. A position in the log stands for a moment."""

from typing import NamedTuple

import numpy as np

from dinflow.core.arrays import runs, with_room

NOBODY = 0  # the user of an event that belongs to no one's sequence


class Index(NamedTuple):
    """Key k's positions are `pool[starts[k]:starts[k] + sizes[k]]`, in rising order."""

    pool: np.ndarray
    starts: np.ndarray
    sizes: np.ndarray


class Postings:
    """An index that grows. A key that outgrows its room moves to the pool's end, with twice as much."""

    def __init__(self) -> None:
        self.index = Index(np.zeros(0, np.int32), np.zeros(0, np.int64), np.zeros(0, np.int64))
        self._rooms, self._used = np.zeros(0, np.int64), 0

    def append(self, keys: np.ndarray, first_position: int) -> np.ndarray:
        """Add consecutive positions, and return the place of each among its key's."""
        order = np.argsort(keys, kind="stable")
        distinct, counts = np.unique(keys, return_counts=True)
        starts, sizes, self._rooms = (with_room(each, distinct[-1] + 1) for each in (*self.index[1:], self._rooms))
        needed = sizes[distinct] + counts
        outgrown = needed > self._rooms[distinct]
        moving, rooms = distinct[outgrown], 2 * needed[outgrown]
        moved, self._used = self._used + np.cumsum(rooms) - rooms, self._used + int(rooms.sum())
        pool = with_room(self.index.pool, self._used)
        pool[runs(moved, sizes[moving])] = pool[runs(starts[moving], sizes[moving])]
        starts[moving], self._rooms[moving] = moved, rooms
        places = np.empty(len(keys), np.int32)
        places[order] = runs(sizes[distinct], counts)
        pool[starts[keys] + places] = first_position + np.arange(len(keys))
        sizes[distinct] = needed
        self.index = Index(pool, starts, sizes)
        return places

    def drop_newest(self, keys: np.ndarray) -> None:
        np.subtract.at(self.index.sizes, keys, 1)


class EventColumns(NamedTuple):
    times: np.ndarray
    keys: np.ndarray  # a hash of the user and the item, which orders equal times and tells a repeat
    items: np.ndarray
    users: np.ndarray

    def take(self, places: np.ndarray | slice) -> EventColumns:
        return EventColumns._make(column[places] for column in self)


class LogArrays(NamedTuple):
    """A log as the compiled functions read it."""

    times: np.ndarray
    items: np.ndarray
    users: np.ndarray
    places: np.ndarray  # of each event among its user's
    by_item: Index
    by_user: Index


class EventLog:
    """The order of the events depends neither on the order in which they are added, nor on how often."""

    def __init__(self) -> None:
        self._columns = EventColumns._make(np.zeros(0, dtype) for dtype in (np.int64, np.uint64, np.int32, np.int32))
        self._places, self._by_item, self._by_user = np.zeros(0, np.int32), Postings(), Postings()
        self.events = self._columns

    def __len__(self) -> int:
        return len(self.events.times)

    @property
    def arrays(self) -> LogArrays:
        times, _, items, users = self.events
        return LogArrays(times, items, users, self._places, self._by_item.index, self._by_user.index)

    def position(self, time: int | None) -> int:
        """How many events are strictly earlier. None stands for the end."""
        return len(self) if time is None else int(self.events.times.searchsorted(time))

    def add(self, new: EventColumns) -> None:
        """Merge events in. A late one costs as much as there are events after it."""
        if not len(new.times):
            return
        start = self.position(new.times.min())
        later = self.events.take(slice(start, None))
        self._by_item.drop_newest(later.items)
        self._by_user.drop_newest(later.users)
        merged = EventColumns._make(map(np.concatenate, zip(later, new, strict=True)))
        merged = merged.take(np.lexsort((merged.keys, merged.times)))
        merged = merged.take(np.append(True, (np.diff(merged.times) != 0) | (np.diff(merged.keys) != 0)))
        end = start + len(merged.times)
        self._columns = EventColumns._make(with_room(column, end) for column in self._columns)
        for column, values in zip(self._columns, merged, strict=True):
            column[start:end] = values
        self._by_item.append(merged.items, start)
        self._places = with_room(self._places, end)
        self._places[start:end] = self._by_user.append(merged.users, start)
        self.events = self._columns.take(slice(end))
