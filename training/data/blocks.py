"""Encoded requests, a bounded number at a time, so that memory does not grow with the log."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, fields, replace

import numpy as np

from dinflow.core.arrays import runs
from dinflow.training.data.features import PADDING, Features, columns
from dinflow.training.data.requests import Histories, Requests

BLOCK_REQUESTS = 250_000


@dataclass(frozen=True)
class Block:
    candidates: np.ndarray  # [requests, candidates], padded
    labels: np.ndarray  # [requests, candidates]
    statistics: np.ndarray  # [requests, candidates, statistics]
    users: np.ndarray
    times: np.ndarray
    context_rows: np.ndarray
    context_numbers: np.ndarray
    histories: tuple[Histories, ...]

    def take(self, requests: np.ndarray) -> Block:
        kinds = (kind.take(requests) for kind in self.histories)
        return Block(**{name: getattr(self, name)[requests] for name in _ARRAYS}, histories=tuple(kinds))


_ARRAYS = [field.name for field in fields(Block) if field.type is np.ndarray]


def blocks(chunks: Iterable[Requests], features: Features) -> Iterator[Block]:
    waiting: list[Block] = []
    for chunk in chunks:
        waiting.append(encode(chunk, features, features.candidates))
        if sum(len(part.times) for part in waiting) >= BLOCK_REQUESTS:
            yield joined(waiting)
            waiting = []
    if waiting:
        yield joined(waiting)


def encode(chunk: Requests, features: Features, width: int) -> Block:
    """`width` is the most candidates that a request may have."""
    count, items = len(chunk.times), features.items.index
    candidates = np.full((count, width), PADDING, np.int32)
    candidates[:, 0] = items.encode(chunk.items)
    drawn = chunk.negatives.value_lengths().to_numpy()
    candidates.reshape(-1)[runs(np.arange(count) * width + 1, drawn)] = items.encode(chunk.negatives.flatten())
    labels = np.zeros((count, width), np.float32)
    labels[:, 0] = chunk.labels
    statistics = np.zeros((count, width, 0), np.float32)
    if features.statistics:
        statistics = features.statistics.inputs(chunk.items, chunk.times)[:, None]
    categories = [field.encode(chunk.context[n]) for n, field in features.context_categories.items()]
    numbers = [chunk.context[n].to_numpy(zero_copy_only=False) for n in features.context_scalers]
    kinds = (chunk.taken, chunk.passed)[: len(features.history_limits)]
    return Block(
        candidates=candidates,
        labels=labels,
        statistics=statistics,
        users=features.users.index.encode(chunk.users),
        times=chunk.times,
        context_rows=columns(categories, count, np.int32),
        context_numbers=columns(numbers, count, np.float32),
        histories=tuple(replace(kind, items=items.encode(kind.items)) for kind in kinds),
    )


def joined(parts: list[Block]) -> Block:
    arrays = {name: np.concatenate([getattr(part, name) for part in parts]) for name in _ARRAYS}
    kinds = zip(*(part.histories for part in parts), strict=True)
    return Block(**arrays, histories=tuple(map(_join_histories, kinds)))


def _join_histories(parts: tuple[Histories, ...]) -> Histories:
    shifts = np.cumsum([0] + [len(part.times) for part in parts[:-1]])
    return Histories(
        np.concatenate([part.items for part in parts]),
        np.concatenate([part.times for part in parts]),
        np.concatenate([part.starts + shift for part, shift in zip(parts, shifts, strict=True)]),
        np.concatenate([part.lengths for part in parts]),
    )
