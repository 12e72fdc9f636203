"""A day's samples, as requests to a registered model."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import pandas as pd
import pyarrow as pa

from dinflow.core.arrays import runs
from dinflow.core.days import HOUR_MS
from dinflow.lake.manifest import MIN_LOOK_BACK
from dinflow.settings import Settings
from dinflow.signals.item_counts import ALL_ITEMS, smoothed
from dinflow.training.data.requests import Requests, read_requests, request_starts
from dinflow.training.data.statistics import ItemStatistics
from dinflow.training.data.vocabulary import Vocabulary
from dinflow.training.data.window import DayWindow, ReplayWindow, Span, Window


@dataclass(frozen=True)
class GateRows:
    """Held-out requests in the registered signature, with arrays that have an entry for each candidate."""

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


def gate_rows(window: Window) -> GateRows:
    requests, labels = read_rows(window, window.split.gate)
    users, times, sizes = bootstrap_users(requests, window.settings), requests["time"], requests["candidates"].map(len)
    items = pa.array(requests["candidates"], pa.list_(pa.string())).flatten()
    seen, mean_rate = _counts_before_gate(window, items)
    popularity = seen[1] if window.settings.sampled else smoothed(seen, mean_rate)
    if window.policy == "drn":
        # A candidate's Q-value depends on the request's others.
        starts = request_starts(requests["user_id"].to_numpy(), times.to_numpy())
        candidates = np.split(items.to_numpy(zero_copy_only=False), (sizes.cumsum() - sizes).to_numpy()[starts[1:]])
        requests = requests.iloc[starts].reset_index(drop=True).assign(candidates=[*map(list, candidates)])
    users, times = (np.repeat(each.to_numpy(), sizes) for each in (users, times))
    return GateRows(requests, labels, users, times, popularity, seen[0] == 0)


def bootstrap_users(requests: pd.DataFrame, settings: Settings) -> pd.Series:
    """An anonymous request counts as a user of its own, or the bootstrap would draw all as one."""
    users = requests["user_id"]
    return users.mask(users.isin(settings.events.anonymous), users + "\0" + requests["time"].astype(str))


def _counts_before_gate(window: Window, ids: pa.Array) -> tuple[np.ndarray, np.ndarray]:
    """[2, ids]: how often each was shown and taken in the look-back. Also gives the mean click rate."""
    if isinstance(window, ReplayWindow):
        items, (start, until) = Vocabulary(window.counted_items, ALL_ITEMS + 1), window.span
        counts, end = window.hourly_counts(items), np.array([(window.split.gate.start - until) // HOUR_MS])
        first = end - max(24 * MIN_LOOK_BACK, (until - start) // HOUR_MS)
    else:
        assert isinstance(window, DayWindow)
        statistics = ItemStatistics(window)
        items, counts = statistics.items, statistics.counts
        first, end = statistics.days_before(np.array([window.split.gate.start]))
    return counts.between(items.encode(ids), first, end), counts.mean_rate(first, end)


def sample_rows(window: Window, span: Span, candidates: int) -> tuple[pd.DataFrame, np.ndarray]:
    """A seeded sample of the span's requests that has at most so many candidates, and their labels."""
    count = window.count(span)
    if count == 0:
        return pd.DataFrame({"candidates": []}), np.empty(0, np.int64)
    return read_rows(
        window, span, np.random.default_rng(0).permutation(count) < candidates // window.settings.candidates
    )


def read_rows(window: Window, span: Span, wanted: np.ndarray | None = None) -> tuple[pd.DataFrame, np.ndarray]:
    """A request for each sample, and the labels of their candidates."""
    frames, logged, passed = [], [], 0
    for chunk in read_requests(window, span):
        count = len(chunk.times)
        kept = np.arange(count) if wanted is None else np.flatnonzero(wanted[passed : passed + count])
        passed += count
        if len(kept):
            frames.append(as_frame(chunk, kept, list(window.settings.events.context)))
            logged.append(chunk.labels[kept])
    requests = pd.concat(frames, ignore_index=True)
    sizes = requests["candidates"].map(len).to_numpy()
    labels = np.zeros(sizes.sum(), np.int64)
    labels[np.cumsum(sizes) - sizes] = np.concatenate(logged)
    return requests, labels


def as_frame(chunk: Requests, kept: np.ndarray, context: list[str]) -> pd.DataFrame:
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
    """Merge what was passed over and what was taken, in the order of `signals.history`."""
    kinds = []
    for label, kind in enumerate((chunk.passed, chunk.taken)):
        places, owners = runs(kind.starts[kept], kind.lengths[kept]), np.repeat(kept, kind.lengths[kept])
        columns = {"owners": owners, "times": kind.times[places], "items": kind.items.take(places)}
        kinds.append(pa.table(columns | {"labels": np.full(len(places), label)}))
    merged = pa.concat_tables(kinds).sort_by([(name, "ascending") for name in kinds[0].column_names])
    bounds = list(pairwise([*np.searchsorted(merged["owners"].to_numpy(), kept).tolist(), len(merged)]))
    flat = {f"history_{name}": merged[name].to_numpy() for name in ("items", "times", "labels")}
    return {name: [values[start:end].tolist() for start, end in bounds] for name, values in flat.items()}
