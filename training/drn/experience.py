"""Fill a replay memory from the lake's transitions."""

import numpy as np
import pandas as pd

from dinflow.core.errors import InputError
from dinflow.signals.transitions import GONE, UNKNOWN
from dinflow.training.data.batches import Shape, batches
from dinflow.training.data.blocks import blocks
from dinflow.training.data.dated_tables import dated_tables
from dinflow.training.data.features import PADDING, Features
from dinflow.training.data.id_counts import IdCounts
from dinflow.training.data.requests import read_requests, request_starts
from dinflow.training.data.window import ReplayWindow, Span
from dinflow.training.drn.features import DrnFeatures
from dinflow.training.drn.major_update import replayable
from dinflow.training.drn.memory import Memory
from dinflow.training.fit.traced_function import TracedFunction

MIN_TRANSITIONS = 100
CANDIDATES_AT_ONCE = 4096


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

    def memory(self, layer: DrnFeatures) -> Memory:
        features, traced, parts = self.features, TracedFunction(layer), []
        samples = CANDIDATES_AT_ONCE // features.candidates
        shape = Shape.fitting(samples, self._id_counts.mean_lengths(), features.history_limits, recurrent=False)
        for block in blocks(self._chunks, features):
            for chosen, batch, labels in batches(block, shape, np.arange(len(block.times))):
                states, actions = (each.numpy().astype(np.float16) for each in traced(batch))
                real = batch.candidates != PADDING
                parts.append((states[: len(chosen)], real.sum(1)[: len(chosen)], actions[real], labels[real]))
        states, widths, actions, clicks = map(np.concatenate, zip(*parts, strict=True))
        sizes = np.add.reduceat(widths, self._starts)
        following, activeness = (self._requests[name].to_numpy() for name in ("following", "next_activeness"))
        return Memory(states[self._starts], np.cumsum(sizes) - sizes, sizes, following, activeness, actions, clicks)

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
