"""The gate's lists, as requests to a registered model."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from dinflow.signals.top_k import SIGNALS, packed
from dinflow.training.data.gate_rows import as_frame, bootstrap_users
from dinflow.training.data.lists import FEWEST_TO_JUDGE, ListReader, positives
from dinflow.training.data.window import MAX_HELD_OUT_CANDIDATES, Window
from dinflow.training.list_measure import ListMeasure, list_measure

RETRIEVED_LISTS = 1_500


@dataclass(frozen=True)
class GateLists:
    measure: ListMeasure
    items: int  # how many were taken within the signals' look-back
    requests: pd.DataFrame  # in the registered signature, with signals
    values: np.ndarray  # [candidates, signals]
    labels: np.ndarray  # [candidates]
    owners: np.ndarray  # [candidates]: the number of each one's list
    users: np.ndarray  # [lists]
    times: np.ndarray  # [lists]
    lagged: np.ndarray  # [lists]
    sources: np.ndarray  # [lists]


def gate_lists(window: Window) -> GateLists | None:
    """None if there are too few to judge by."""
    most = RETRIEVED_LISTS if window.settings.sampled else MAX_HELD_OUT_CANDIDATES
    reader = ListReader(window)
    parts = list(reader.read(window.split.gate, most))
    if positives(parts) < FEWEST_TO_JUDGE:
        return None
    context = list(window.settings.events.context)
    requests = pd.concat([as_frame(part.rows, np.arange(len(part.rows.times)), context) for part in parts])
    values, labels, sizes, times, lagged, sources = (
        np.concatenate([getattr(part, name) for part in parts])
        for name in ("values", "labels", "sizes", "times", "lagged", "sources")
    )
    ends = requests["candidates"].map(len).cumsum().to_numpy()
    requests = requests.reset_index(drop=True).assign(**{SIGNALS: [*map(packed, np.split(values, ends[:-1]))]})
    users = bootstrap_users(requests, window.settings).to_numpy()[ends.searchsorted(np.cumsum(sizes))]
    measure, owners = list_measure(window.settings.sampled, labels, sizes), np.repeat(np.arange(len(sizes)), sizes)
    return GateLists(measure, reader.count_items(), requests, values, labels, owners, users, times, lagged, sources)
