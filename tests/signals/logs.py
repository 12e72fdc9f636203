"""Small logs for the signals."""

import numpy as np
import pandas as pd
import pyarrow as pa

from dinflow.signals.state import EVENTS, Signals


def table(events):
    return pa.Table.from_pandas(pd.DataFrame(events, columns=EVENTS.names), EVENTS, preserve_index=False)


def signals_of(events, **options):
    signals = Signals(**options)
    signals.add(table(events))
    return signals


def random_log(seed, count=900):
    """With many equal times, and without repeats."""
    random = np.random.default_rng(seed)
    columns = {
        "user_id": [f"u{n}" for n in random.integers(40, size=count)],
        "item_id": [f"i{n}" for n in (60 * random.random(count) ** 2).astype(int)],
        "time": 1_000 * random.integers(count // 3, size=count),
        "label": (random.random(count) < 0.7).astype(int),
    }
    return pd.DataFrame(columns).drop_duplicates().sort_values("time", kind="stable")
