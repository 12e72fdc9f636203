"""Fill a replay memory from the lake's transitions."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import pandas as pd

from dinflow.core.errors import InputError
from dinflow.signals.transitions import GONE, UNKNOWN
from dinflow.signals.values import SIZE
from dinflow.training.data.batches import Shape, batches
from dinflow.training.data.blocks import Block, blocks
from dinflow.training.data.dated_tables import dated_tables
from dinflow.training.data.features import PADDING, Features
from dinflow.training.data.id_counts import IdCounts
from dinflow.training.data.lists import FEWEST_TO_JUDGE, FEWEST_TO_LEARN, ListReader, Lists, positives
from dinflow.training.data.requests import read_requests, request_starts
from dinflow.training.data.window import ReplayWindow, Span
from dinflow.training.drn.features import DrnFeatures, with_signals
from dinflow.training.drn.major_update import replayable
from dinflow.training.drn.memory import Memory
from dinflow.training.drn.network import Choices
from dinflow.training.fit.traced_function import TracedFunction

MIN_TRANSITIONS = 100
CANDIDATES_AT_ONCE = 4096
WITH_SIGNALS = 0.5  # of the replayed requests. The others teach the answer to a caller that sends none
RETRIEVED_LISTS, VALIDATION_LISTS = 40_000, 1_000


class Described(NamedTuple):
    """The network's inputs for some rows, each of which has `widths` candidates."""

    states: np.ndarray
    widths: np.ndarray
    actions: np.ndarray
    clicks: np.ndarray


class Experience:
    """A window's requests and their split. Replay meets held-out ones only as next states."""

    def __init__(self, window: ReplayWindow) -> None:
        settings, self._window = window.settings, window
        self._chunks = list(read_requests(window, Span(window.split.train.start, window.span.end)))
        self._starts, self._requests = self._read_requests()
        times, spans = self._requests["time"].to_numpy(), window.split
        self.replayed, self.validation, self.gate = (np.flatnonzero(span.holds(times)) for span in spans)
        self.known = int(replayable(self._requests["following"].to_numpy()[self.replayed], settings.drn).sum())
        if self.known < MIN_TRANSITIONS:
            raise InputError(
                f"Too few transitions up to {window.day}: {self.known} of the {len(self.replayed)} requests before the "
                f"newest have a next request or are older than `drn.gone_after_hours`, and a major update needs "
                f"{MIN_TRANSITIONS}. The champion stays. Run a later day."
            )
        self._id_counts = IdCounts(read_requests(window, window.split.train), len(settings.events.context))
        self.features = Features(settings, self._id_counts, *dated_tables(window), None, window.counted_items)
        self._lists, self._held_out = self._read_lists()
        self.has_signals = bool(self._lists)

    def memory(self, layer: DrnFeatures) -> Memory:
        """Every request with its logged rows, but for those of the replay that are lists with signals."""
        traced = TracedFunction(layer)
        states, widths, actions, clicks = self._describe(traced, blocks(self._chunks, self.features))
        sizes = np.add.reduceat(widths, self._starts)
        following, activeness = (self._requests[name].to_numpy() for name in ("following", "next_activeness"))
        memory = Memory(states[self._starts], np.cumsum(sizes) - sizes, sizes, following, activeness, actions, clicks)
        return memory.with_lists(*self._listed(layer, self._lists)) if self.has_signals else memory

    def held_out_lists(self, layer: DrnFeatures, memory: Memory) -> tuple[Choices, np.ndarray]:
        """The validation requests as whole lists with signals, and their clicks."""
        requests, sizes, actions, clicks = self._listed(layer, self._held_out)
        return Choices(memory.states[requests], actions, np.arange(len(sizes), dtype=np.int32).repeat(sizes)), clicks

    def _listed(self, layer: DrnFeatures, parts: list[Lists]) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
        """The requests that the lists belong to, their sizes, and their candidates' actions and clicks."""
        traced, index = TracedFunction(layer), pd.MultiIndex.from_frame(self._requests[["user_id", "time"]])
        described = []
        for lists in parts:
            firsts = slice(None) if self._window.settings.sampled else np.cumsum(lists.sizes) - lists.sizes
            requests = index.get_indexer(pd.MultiIndex.from_arrays([np.asarray(lists.rows.users)[firsts], lists.times]))
            actions = self._describe(traced, [lists.encoded(self.features)], lists.values).actions
            described.append((requests, lists.sizes, actions, lists.labels.astype(np.float32)))
        requests, sizes, actions, clicks = map(np.concatenate, zip(*described, strict=True))
        return requests, sizes, actions, clicks

    def _describe(self, layer: TracedFunction, parts: Iterable[Block], signals: np.ndarray | None = None) -> Described:
        described, done = [], 0
        for block in parts:
            rows, lengths = CANDIDATES_AT_ONCE // block.candidates.shape[1], self._id_counts.mean_lengths()
            shape = Shape.fitting(rows, lengths, self.features.history_limits, recurrent=False)
            for chosen, batch, labels in batches(block, shape, np.arange(len(block.times))):
                real, (states, actions) = batch.candidates != PADDING, (each.numpy() for each in layer(batch))
                actions = actions[real]
                if self.has_signals:
                    none = np.full((len(actions), SIZE), np.nan, np.float32)
                    actions = with_signals(actions, none if signals is None else signals[done:][: len(actions)]).numpy()
                done += len(actions)
                states, actions = states[: len(chosen)].astype(np.float16), actions.astype(np.float16)
                described.append((states, real.sum(1)[: len(chosen)], actions, labels[real]))
        return Described._make(map(np.concatenate, zip(*described, strict=True)))

    def _read_lists(self) -> tuple[list[Lists], list[Lists]]:
        """Those to replay and those to validate on, or none if either are too few."""
        window, reader = self._window, ListReader(self._window)
        most = int(WITH_SIGNALS * len(self.replayed))
        most = min(most, RETRIEVED_LISTS) if window.settings.sampled else most
        replayed = list(reader.read(window.split.train, most, for_training=True))
        most = VALIDATION_LISTS if window.settings.sampled else len(self.validation)
        held_out = list(reader.read(window.split.validation, most))
        enough = positives(replayed) >= FEWEST_TO_LEARN and positives(held_out) >= FEWEST_TO_JUDGE
        return (replayed, held_out) if enough else ([], [])

    def _read_requests(self) -> tuple[np.ndarray, pd.DataFrame]:
        """Each request's first sample, and its row of the table of returns."""
        users = np.concatenate([np.empty(0, object), *(np.asarray(chunk.users) for chunk in self._chunks)])
        times = np.concatenate([np.empty(0, np.int64), *(chunk.times for chunk in self._chunks)])
        starts = request_starts(users, times)[: len(times)]
        index = pd.MultiIndex.from_arrays([users[starts], times[starts]], names=["user_id", "time"])
        requests = index.to_frame(index=False).merge(self._window.table("returns"), "left", ["user_id", "time"])
        following = index.get_indexer(
            pd.MultiIndex.from_arrays([requests["user_id"], requests["next_time"].astype("Int64")])
        )
        missing = np.where(requests["gone"].astype(bool), GONE, UNKNOWN)
        return starts, requests.assign(following=np.where(following >= 0, following, missing))
