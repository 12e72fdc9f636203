"""The lake's requests as lists, with the candidates and the signals that the service would have had.

Half of them are made at their own time, as a live answer is. The others are made earlier, as a batch list is, with the
signals and the history of then; DRN makes no batch lists. In a log with labels the candidates are the request's rows.
In a log of positives they are retrieved, and the taken item is among them only if retrieval found it.
"""

import os
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from dinflow.core.arrays import id_hashes, runs
from dinflow.signals.replay import slices
from dinflow.signals.state import NO_HASHES, Moment, Signals
from dinflow.signals.values import SIZE
from dinflow.training.data.blocks import Block, encode
from dinflow.training.data.features import Features
from dinflow.training.data.requests import Histories, Requests, read_requests, request_starts
from dinflow.training.data.window import Span, Window

CANDIDATES = 250
FEWEST_TO_LEARN, FEWEST_TO_JUDGE = 100, 20  # positives in lists
LISTS_AT_ONCE = 2048
THREADS = min(os.process_cpu_count() or 1, 4)


class Thinning(NamedTuple):
    """A list to train on keeps the best of each source, and an even sample of the rest that stands for all of it."""

    head: int
    tail: int


# DRN's loss weighs all candidates alike, so each must have had the same chance to be kept.
THINNING = {"ranker": Thinning(20, 16), "drn": Thinning(0, 32)}


@dataclass(frozen=True)
class Lists:
    """In a log of positives each of `rows` is a list, with the taken item first. Otherwise each is a candidate."""

    rows: Requests
    values: np.ndarray  # [candidates, signals]
    labels: np.ndarray  # [candidates]
    weights: np.ndarray  # [candidates]: how many each stands for
    sizes: np.ndarray  # [lists]
    times: np.ndarray  # [lists]: when each was used; its rows have the time at which it was made
    lagged: np.ndarray  # [lists]
    sources: np.ndarray  # [lists]: a bit for each source that retrieved the taken item

    def encoded(self, features: Features) -> Block:
        """Padded to one of few widths, since each is compiled."""
        width = int(self.rows.negatives.value_lengths().to_numpy().max()) + 1
        return encode(self.rows, features, width + -width % 8 if width > 1 else 1)


class Asked(NamedTuple):
    signals: Signals
    rows: Requests
    lives: np.ndarray  # for how long each list may be in use, which is what the model is told
    times: np.ndarray


class ListReader:
    def __init__(self, window: Window) -> None:
        self._window, self._settings = window, window.settings

    def read(self, span: Span, most: int, for_training: bool = False) -> Iterator[Lists]:
        """Read about `most` of the span's lists, chosen by a hash. For training they are thinned, with no misses."""
        make = partial(self._lists, for_training=for_training)
        # Most of the work is compiled, and frees the interpreter's lock.
        with ThreadPoolExecutor(THREADS) as pool:
            yield from filter(None, pool.map(make, self._asked(span, most, for_training), buffersize=THREADS))

    def _asked(self, span: Span, most: int, for_training: bool) -> Iterator[Asked]:
        window, sampled = self._window, self._settings.sampled
        life = self._newest[0].list_life if window.policy == "ranker" else 0
        share = most / max(window.count(span) if sampled else window.count_requests(span), 1)
        # A held-out list must not be made before events that the model has learned.
        earliest = window.span.start if for_training else window.split.train.end
        for signals, after, until in self._slices(span.start - life):
            for chunk in read_requests(window, span):
                keys = id_hashes(chunk.users) + chunk.times.astype(np.uint64)
                drawn, kind, part_of_life = _uniform(keys + id_hashes(chunk.items) if sampled else keys)
                lives = (life * np.select([kind < 1 / 2, kind < 5 / 8], [0, 100 ** (8 * kind - 5)], 1)).astype(np.int64)
                made = chunk.times - (part_of_life * np.minimum(lives, chunk.times - earliest)).astype(np.int64)
                chosen = np.flatnonzero((drawn < share) & (made > after) & (made <= until))
                for part in np.array_split(chosen, 1 + len(chosen) // LISTS_AT_ONCE if sampled else 1):
                    if len(part):
                        yield Asked(signals, _made_at(chunk.take(part), made[part]), lives[part], chunk.times[part])

    def count_items(self) -> int:
        return len(np.unique(self._newest[0].taken.events.items))

    @cached_property
    def _newest(self) -> tuple[Signals, int, int]:
        return next(slices(self._settings, self._window.manifest, self._window.span.end))

    def _slices(self, since: int) -> Iterator[tuple[Signals, int, int]]:
        yield self._newest
        if self._newest[1] >= since:
            for signals, after, until in slices(self._settings, self._window.manifest, self._newest[1]):
                yield signals, after, until
                if after < since:
                    return

    def _lists(self, asked: Asked, for_training: bool) -> Lists | None:
        if not self._settings.sampled:
            return _logged(asked)
        thinning = THINNING[self._window.policy] if for_training else None
        return _retrieved(asked, thinning, self._settings.samples.repeats)


def positives(parts: list[Lists]) -> int:
    return sum(int(lists.labels.sum()) for lists in parts)


def _logged(asked: Asked) -> Lists:
    signals, rows, lives, times = asked
    starts = request_starts(rows.users.to_numpy(zero_copy_only=False), times)
    shown = np.split(signals.items.find(rows.items.to_pylist()), starts[1:])
    values = np.concatenate([moment.values(own) for moment, own in zip(_moments(asked, starts), shown, strict=True)])
    weights, sources = np.ones(len(times), np.float32), np.zeros(len(starts), np.uint8)
    sizes = np.diff(starts, append=len(times))
    return Lists(rows, values, rows.labels, weights, sizes, times[starts], lives[starts] > 0, sources)


def _retrieved(asked: Asked, thinning: Thinning | None, repeats: bool) -> Lists | None:
    signals, rows, lives, times = asked
    head, tail_size = thinning or (0, CANDIDATES)
    taken = signals.items.find(rows.items.to_pylist())
    kept, hits, sources, candidates, weights, values = [], [], [], [], [], [np.empty((0, SIZE), np.float32)]
    for row, moment in enumerate(_moments(asked, np.arange(len(times)))):
        items, bits = moment.retrieve(CANDIDATES, NO_HASHES if repeats else moment.own_items())
        is_taken = items == taken[row]
        if len(items) < 2 or (thinning and not is_taken.any()):
            continue
        others, step = items[~is_taken], max((len(items) - head) // tail_size, 1)
        tail = others[head + row % step :: step]
        candidates.append(np.concatenate([items[is_taken], others[:head], tail]))
        weights.append(np.repeat(np.array([1, step], np.float32), [len(candidates[-1]) - len(tail), len(tail)]))
        values.append(moment.values(candidates[-1]))
        kept.append(row)
        hits.append(is_taken.any())
        sources.append(bits[is_taken].sum())
    if not kept:
        return None
    sizes, numbers = np.array([*map(len, candidates)]), np.concatenate(candidates)
    distinct, places = np.unique(numbers, return_inverse=True)
    ids = pa.array([signals.items.ids[number] for number in distinct.tolist()], pa.string()).take(places)
    starts, labels = np.cumsum(sizes) - sizes, np.zeros(len(numbers), np.int32)
    labels[starts] = hits
    negatives = pa.ListArray.from_arrays(np.append(0, np.cumsum(sizes - 1)), ids.take(runs(starts + 1, sizes - 1)))
    listed = replace(rows.take(np.array(kept)), items=ids.take(starts), labels=labels[starts], negatives=negatives)
    by_list = sizes, times[kept], lives[kept] > 0, np.array(sources)
    return Lists(listed, np.concatenate(values), labels, np.concatenate(weights), *by_list)


def _moments(asked: Asked, places: np.ndarray) -> Iterator[Moment]:
    signals, rows, lives, _ = asked
    history, users = rows.taken, signals.users.find(rows.users.to_pylist())
    encoded = pc.dictionary_encode(history.items)
    seeds = signals.items.find(encoded.dictionary.to_pylist())[encoded.indices.to_numpy()]
    columns = users, history.starts, history.starts + history.lengths, rows.times + lives, rows.times
    for user, start, end, time, known_before in zip(*(each[places].tolist() for each in columns), strict=True):
        yield Moment(signals, user, seeds[start:end], history.times[start:end], time, known_before)


def _made_at(rows: Requests, before: np.ndarray) -> Requests:
    """Move requests to earlier times, with only the behaviours that were known by then."""

    def shortened(kind: Histories) -> Histories:
        owners = np.repeat(np.arange(len(before)), kind.lengths)
        known = kind.times[runs(kind.starts, kind.lengths)] < before[owners]
        return replace(kind, lengths=np.bincount(owners[known], minlength=len(before)))

    return replace(rows, times=before, taken=shortened(rows.taken), passed=shortened(rows.passed))


def _uniform(keys: np.ndarray) -> np.ndarray:
    """[3, keys]: numbers from 0 to 1 that depend on the key alone, and so not on how the lake is divided."""
    mixed = pd.util.hash_array(keys)
    return np.array([pd.util.hash_array(mixed + np.uint64(n)) / 2.0**64 for n in range(3)])
