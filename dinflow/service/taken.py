"""Every item that each user has taken, which a history is too short to tell."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from dinflow.lake.manifest import Manifest
from dinflow.lake.storage import Lake

PAIR = np.dtype([("user", np.uint64), ("item", np.int32)])


class TakenItems:
    """Which of `items` each user has taken: 12 bytes a pair, with users known by a 64-bit hash."""

    def __init__(self, lake: Lake, manifest: Manifest, items: np.ndarray) -> None:
        self._items, known, parts = items, pa.array(items, pa.string()), [np.empty(0, PAIR)]
        for table in lake.positives(manifest, ["user_id", "item_id"]) if len(items) else ():
            numbered = pa.table({"user": table["user_id"], "item": pc.index_in(table["item_id"], known)})
            distinct = numbered.drop_null().group_by(["user", "item"]).aggregate([])
            parts.append(part := np.empty(len(distinct), PAIR))
            part["user"], part["item"] = pd.util.hash_array(distinct["user"].to_numpy()), distinct["item"].to_numpy()
        pairs = np.concatenate(parts)
        order = np.argsort(pairs["user"])
        self._users, self._numbers = pairs["user"][order], pairs["item"][order]

    def of(self, user: str) -> list[str]:
        (own,) = pd.util.hash_array(np.array([user], object), categorize=False)
        start, end = (self._users.searchsorted(own, side) for side in ("left", "right"))
        return list(self._items[np.unique(self._numbers[start:end])])
