"""A day's newest samples, as requests to a registered model."""

from dataclasses import dataclass
from datetime import date
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from dinflow.core.settings import Settings
from dinflow.training.data.requests import Requests, read_requests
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
    """Over the window's days before these rows: the click rate, or the count in a log of positives."""


def gate_rows(settings: Settings, day: date) -> GateRows:
    window = Window(settings, day)
    span = window.split.gate
    chunks = list(read_requests(window, span))
    requests = pd.concat([_as_frame(chunk, list(settings.events.context)) for chunk in chunks], ignore_index=True)
    sizes = requests["candidates"].map(len).to_numpy()
    labels = np.zeros(sizes.sum(), np.int64)
    labels[np.cumsum(sizes) - sizes] = np.concatenate([chunk.labels for chunk in chunks])
    users, times = (np.repeat(requests[column].to_numpy(), sizes) for column in ("user_id", "time"))
    statistics, before = ItemStatistics(window), np.full(len(labels), span.start)
    items = pa.array(requests["candidates"].explode(), pa.string())
    popularity = statistics.counts(items, before)[1] if settings.sampled else statistics.click_rates(items, before)
    return GateRows(requests, labels, users, times, popularity)


def _as_frame(chunk: Requests, context: list[str]) -> pd.DataFrame:
    streams = [(label, h, h.items.to_pylist()) for label, h in ((0, chunk.passed), (1, chunk.taken))]  # type: ignore[union-attr]
    histories: dict[str, list[Any]] = {"history_items": [], "history_times": [], "history_labels": []}
    for n in range(len(chunk.times)):
        items, times, labels = [], [], []
        for label, stream, ids in streams:
            kept = slice(stream.starts[n], stream.starts[n] + stream.lengths[n])
            items += ids[kept]
            times += stream.times[kept].tolist()
            labels += [label] * stream.lengths[n]
        order = sorted(range(len(times)), key=times.__getitem__)
        for column, values in zip(histories.values(), (items, times, labels), strict=True):
            column.append([values[place] for place in order])
    pairs = zip(chunk.items.to_pylist(), chunk.negatives.to_pylist(), strict=True)
    return pd.DataFrame(
        {
            "user_id": chunk.users.to_pylist(),
            "candidates": [[item, *negatives] for item, negatives in pairs],
            **histories,
            "time": chunk.times,
            **{
                name: column.to_numpy(zero_copy_only=False) for name, column in zip(context, chunk.context, strict=True)
            },
        }
    )
