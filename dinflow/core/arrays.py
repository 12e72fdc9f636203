"""Small operations on NumPy arrays."""

from collections.abc import Iterable

import numpy as np
import pandas as pd
import pyarrow as pa


def runs(starts: np.ndarray, lengths: np.ndarray, step: int = 1) -> np.ndarray:
    """`start, start + step, ...` for each start and length, end to end."""
    within = np.arange(lengths.sum()) - np.repeat(np.cumsum(lengths) - lengths, lengths)
    joined: np.ndarray = np.repeat(starts, lengths) + step * within
    return joined


def with_room(values: np.ndarray, length: int) -> np.ndarray:
    """The array, or a copy padded with zeros to twice the length if it is shorter than that."""
    return values if length <= len(values) else np.pad(values, (0, 2 * length - len(values)))


def id_hashes(ids: Iterable[str] | pa.Array | pa.ChunkedArray) -> np.ndarray:
    """64 bits for each id, the same in every process."""
    if isinstance(ids, pa.ChunkedArray):
        ids = ids.combine_chunks()
    if isinstance(ids, pa.Array):
        distinct = ids.dictionary_encode()
        return np.asarray(id_hashes(distinct.dictionary.to_pylist())[distinct.indices.to_numpy()])
    return np.asarray(pd.util.hash_array(np.array(list(ids), object), categorize=False))
