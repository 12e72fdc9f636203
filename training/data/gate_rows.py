"""A day's newest samples, as requests to a registered model."""

from collections import Counter
from dataclasses import dataclass
from datetime import date
from typing import Any

import numpy as np
import pandas as pd

from dinflow.core.days import day_of
from dinflow.core.settings import Settings
from dinflow.training.data.requests import Requests, read_requests
from dinflow.training.data.window import Window

PRIOR_IMPRESSIONS = 20  # pulls the click rate of a rarely shown item towards the mean


@dataclass(frozen=True)
class GateRows:
    """`requests` has the registered signature. The arrays have one entry a candidate, request by request."""

    requests: pd.DataFrame
    labels: np.ndarray
    users: np.ndarray
    times: np.ndarray
    popularity: np.ndarray


def gate_rows(settings: Settings, day: date) -> GateRows:
    window = Window(settings, day)
    span = window.split().gate
    chunks = list(read_requests(window, span))
    requests = pd.concat([_as_frame(chunk, list(settings.events.context)) for chunk in chunks], ignore_index=True)
    sizes = requests["candidates"].map(len).to_numpy()
    labels = np.zeros(sizes.sum(), np.int64)
    labels[np.cumsum(sizes) - sizes] = np.concatenate([chunk.labels for chunk in chunks])
    users, times = (np.repeat(requests[column].to_numpy(), sizes) for column in ("user_id", "time"))
    popularity = _popularity(window, requests["candidates"].explode(), day_of(span.start, settings.timezone))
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


def _popularity(window: Window, items: pd.Series, before: date) -> np.ndarray:
    """Over the window's days before the gate's rows: the click rate, or the count in a log of positives."""
    shown: Counter[str] = Counter()
    taken: Counter[str] = Counter()
    for partition in window.partitions:
        for batch in window.lake.batches(f"{partition.folder}/statistics", rows=262_144):
            counts = batch.to_pandas()
            counts = counts[(counts["day"] >= window.first_day) & (counts["day"] < before)]
            for column, totals in (("shown", shown), ("taken", taken)):
                totals.update(counts.groupby("item_id")[column].sum().to_dict())
    positives, impressions = (np.array([totals[item] for item in items], float) for totals in (taken, shown))
    if window.settings.sampled:
        return positives
    prior = PRIOR_IMPRESSIONS * taken.total() / max(shown.total(), 1)
    return (positives + prior) / (impressions + PRIOR_IMPRESSIONS)
