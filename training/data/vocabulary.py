"""Raw ids to consecutive numbers."""

from collections.abc import Iterable

import numpy as np
import pandas as pd
import pyarrow as pa


class Vocabulary:
    """Numbers known ids from `unknown + 1`. Every other id, and a missing one, is `unknown`."""

    def __init__(self, ids: Iterable[str], unknown: int) -> None:
        self.ids = pd.Index(sorted(ids), dtype=object)
        self.unknown = unknown
        self.end = unknown + 1 + len(self.ids)

    def encode(self, values: pa.Array) -> np.ndarray:
        distinct = values.dictionary_encode(null_encoding="encode")
        found = self.ids.get_indexer(pd.Index(distinct.dictionary.to_numpy(zero_copy_only=False), dtype=object))
        numbers: np.ndarray = (found + self.unknown + 1).astype(np.int32)[distinct.indices.to_numpy()]
        return numbers
