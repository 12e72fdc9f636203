"""One pass over the training rows, for everything that is sized or scaled by them."""

from collections import Counter
from collections.abc import Iterable

import numpy as np
import pyarrow as pa
from sklearn.preprocessing import StandardScaler

from dinflow.training.data.requests import Requests


class IdCounts:
    def __init__(self, chunks: Iterable[Requests], context_columns: int) -> None:
        self.requests = self.candidates = self.positives = self.taken = self.passed = 0
        self.items: Counter[str] = Counter()
        self.users: Counter[str] = Counter()
        self.categories: list[Counter[str]] = [Counter() for _ in range(context_columns)]
        self.numbers = [StandardScaler() for _ in range(context_columns)]
        for chunk in chunks:
            self._add(chunk)

    def mean_lengths(self) -> list[float]:
        """The mean lengths of the histories of what was taken, and of what was passed over."""
        return [total / max(self.requests, 1) for total in (self.taken, self.passed)]

    def _add(self, chunk: Requests) -> None:
        candidates = pa.concat_arrays([chunk.items, chunk.negatives.flatten()])
        self.requests += len(chunk.times)
        self.candidates += len(candidates)
        self.positives += int(chunk.labels.sum())
        self.taken += int(chunk.taken.lengths.sum())
        self.passed += int(chunk.passed.lengths.sum())
        _count(self.items, candidates)
        _count(self.users, chunk.users)
        for column, counts, scaler in zip(chunk.context, self.categories, self.numbers, strict=True):
            if pa.types.is_floating(column.type):
                observe(scaler, column.to_numpy(zero_copy_only=False))
            else:
                _count(counts, column)


def observe(scaler: StandardScaler, numbers: np.ndarray) -> StandardScaler:
    """Add to the moments by which the model scales a number, after taming its tails with asinh."""
    present = numbers[np.isfinite(numbers)]
    return scaler.partial_fit(np.arcsinh(present)[:, None]) if len(present) else scaler


def _count(counts: Counter[str], values: pa.Array) -> None:
    distinct, occurrences = values.drop_null().value_counts().flatten()
    counts.update(dict(zip(distinct.to_pylist(), occurrences.to_pylist(), strict=True)))
