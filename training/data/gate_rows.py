"""A day's samples, as requests to a registered model."""

from dataclasses import dataclass
from datetime import date
from itertools import pairwise

import numpy as np
import pandas as pd
import pyarrow as pa

from dinflow.settings import Settings
from dinflow.training.data.requests import Requests, read_requests, runs
from dinflow.training.data.sample_rows import SampleRows, Span
from dinflow.training.data.statistics import ItemStatistics
from dinflow.training.data.window import Window


@dataclass(frozen=True)
class GateRows:
    """`requests` has the registered signature. The arrays have one entry a candidate, request by request."""

    requests: pd.DataFrame
    labels: np.ndarray
    users: np.ndarray
    times: np.ndarray
    popularity: np.ndarray
    """Over the look-back before these rows: the click rate, or the count in a log of positives."""
    new_items: np.ndarray
    """Whether the item had no event in those days."""

    @property
    def request_numbers(self) -> np.ndarray:
        return np.repeat(np.arange(len(self.requests)), self.requests["candidates"].map(len))


def gate_rows(settings: Settings, day: date) -> GateRows:
    return newest_rows(Window(settings, day))


def newest_rows(window: Window) -> GateRows:
    span = window.split.gate
    requests, labels = read_rows(window, span)
    users, times = users_and_times(window.settings, requests)
    statistics, before = ItemStatistics(window), np.full(len(labels), span.start)
    items = pa.array(requests["candidates"].explode(), pa.string())
    counts = statistics.counts(items, before)
    popularity = counts[1] if window.settings.sampled else statistics.click_rates(items, before)
    return GateRows(requests, labels, users, times, popularity, counts.sum(0) == 0)


def users_and_times(settings: Settings, requests: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
    """For each candidate. An anonymous request counts as a user of its own, or the bootstrap would draw all as one."""
    users, times, sizes = requests["user_id"], requests["time"], requests["candidates"].map(len)
    users = users.mask(users.isin(settings.events.anonymous), users + "\0" + times.astype(str))
    return np.repeat(users.to_numpy(), sizes), np.repeat(times.to_numpy(), sizes)


def sample_rows(window: Window, span: Span, candidates: int) -> tuple[pd.DataFrame, np.ndarray]:
    """A seeded sample of the span's requests that has at most so many candidates, and their labels."""
    count = window.count(span)
    if count == 0:
        return pd.DataFrame({"candidates": []}), np.empty(0, np.int64)
    return read_rows(
        window, span, np.random.default_rng(0).permutation(count) < candidates // window.settings.candidates
    )


def read_rows(window: SampleRows, span: Span, wanted: np.ndarray | None = None) -> tuple[pd.DataFrame, np.ndarray]:
    """A request for each sample, and the labels of their candidates."""
    frames, logged, passed = [], [], 0
    for chunk in read_requests(window, span):
        count = len(chunk.times)
        kept = np.arange(count) if wanted is None else np.flatnonzero(wanted[passed : passed + count])
        passed += count
        if len(kept):
            frames.append(_as_frame(chunk, kept, list(window.settings.events.context)))
            logged.append(chunk.labels[kept])
    requests = pd.concat(frames, ignore_index=True)
    sizes = requests["candidates"].map(len).to_numpy()
    labels = np.zeros(sizes.sum(), np.int64)
    labels[np.cumsum(sizes) - sizes] = np.concatenate(logged)
    return requests, labels


def _as_frame(chunk: Requests, kept: np.ndarray, context: list[str]) -> pd.DataFrame:
    pairs = zip(chunk.items.take(kept).to_pylist(), chunk.negatives.take(kept).to_pylist(), strict=True)
    columns = zip(context, chunk.context, strict=True)
    return pd.DataFrame(
        {
            "user_id": chunk.users.take(kept).to_pylist(),
            "candidates": [[item, *negatives] for item, negatives in pairs],
            **_histories(chunk, kept),
            "time": chunk.times[kept],
            **{name: column.take(kept).to_numpy(zero_copy_only=False) for name, column in columns},
        }
    )


def _histories(chunk: Requests, kept: np.ndarray) -> dict[str, list[list[object]]]:
    """What was passed over and what was taken, merged by time."""
    streams = []
    for label, stream in enumerate((chunk.passed, chunk.taken)):
        places = runs(stream.starts[kept], stream.lengths[kept])
        owners = np.repeat(np.arange(len(kept)), stream.lengths[kept])
        streams.append((owners, np.asarray(stream.items)[places], stream.times[places], np.full(len(places), label)))
    owners, items, times, labels = map(np.concatenate, zip(*streams, strict=True))
    order = np.lexsort((times, owners))
    bounds = list(pairwise(np.searchsorted(owners[order], np.arange(len(kept) + 1)).tolist()))
    flat = {"history_items": items[order], "history_times": times[order], "history_labels": labels[order]}
    return {name: [values[start:end].tolist() for start, end in bounds] for name, values in flat.items()}
