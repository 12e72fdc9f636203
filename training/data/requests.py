"""The lake's rows, one a user, as flat arrays of requests that point into shared behaviours."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from dinflow.training.data.window import Span, Window


@dataclass(frozen=True)
class Histories:
    """Request i's history is `items[starts[i]:starts[i] + lengths[i]]`, oldest first."""

    items: pa.Array | np.ndarray
    times: np.ndarray
    starts: np.ndarray
    lengths: np.ndarray

    def take(self, requests: np.ndarray) -> Histories:
        return Histories(self.items, self.times, self.starts[requests], self.lengths[requests])


@dataclass(frozen=True)
class Requests:
    """Requests in raw ids. The logged item is a request's first candidate; sampled negatives follow."""

    users: pa.Array
    times: np.ndarray
    labels: np.ndarray
    items: pa.Array
    negatives: pa.ListArray
    context: list[pa.Array]
    taken: Histories
    passed: Histories

    def take(self, rows: np.ndarray) -> Requests:
        columns = {name: getattr(self, name).take(rows) for name in ("users", "times", "labels", "items", "negatives")}
        context = [column.take(rows) for column in self.context]
        return Requests(**columns, context=context, taken=self.taken.take(rows), passed=self.passed.take(rows))


def read_requests(window: Window, span: Span) -> Iterator[Requests]:
    limits = window.settings.samples
    for rows in window.user_rows():
        samples = rows["samples"].flatten()
        wanted = span.holds(samples.field("time").to_numpy())
        if not wanted.any():
            continue
        owners = np.repeat(np.arange(len(rows)), rows["samples"].value_lengths().to_numpy())[wanted]
        samples = samples.filter(wanted)
        yield Requests(
            users=rows["user_id"].take(owners),
            times=samples.field("time").to_numpy(),
            labels=samples.field("label").to_numpy(),
            items=samples.field("item"),
            negatives=samples.field("negatives"),
            context=[samples.field(f"context_{n}") for n in range(len(window.settings.events.context))],
            taken=_histories(rows["taken"], owners, samples.field("taken_end").to_numpy(), limits.history),
            passed=_histories(rows["passed"], owners, samples.field("passed_end").to_numpy(), limits.passed_history),
        )


def _histories(lists: pa.ListArray, owners: np.ndarray, ends: np.ndarray, limit: int) -> Histories:
    behaviours, offsets = lists.flatten(), lists.offsets.to_numpy()
    lengths = np.minimum(ends, limit)
    starts = offsets[owners] - offsets[0] + ends - lengths
    return Histories(behaviours.field("item"), behaviours.field("time").to_numpy(), starts, lengths)


def request_starts(users: np.ndarray, times: np.ndarray) -> np.ndarray:
    """The first sample of each request. The lake keeps a request's samples together."""
    return np.flatnonzero(np.append(True, (users[1:] != users[:-1]) | (times[1:] != times[:-1])))
