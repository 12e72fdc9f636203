"""All that a policy may know: the catalogue, and the log of its own lists, in the form that the models take."""

from collections import Counter
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pyarrow as pa
import tensorflow as tf

from dinflow.core.days import HOUR_MS
from dinflow.settings import Settings
from dinflow.signals.item_counts import ItemCounts
from dinflow.simulator.site import Visits
from dinflow.simulator.world import CATEGORIES, DEVICES
from dinflow.training.data.batches import whole_batch
from dinflow.training.data.blocks import Block
from dinflow.training.data.dated_tables import DatedTable
from dinflow.training.data.features import Features
from dinflow.training.data.id_counts import IdCounts
from dinflow.training.data.requests import Histories
from dinflow.training.drn.counts import HourlyCounts
from dinflow.training.drn.features import DrnFeatures
from dinflow.training.drn.slots import Slots


class Encoding:
    """The site's catalogue as models see it. One serves every policy, so that its layer is traced once."""

    def __init__(self, settings: Settings, category: np.ndarray) -> None:
        ids = pa.array(map(str, range(len(category))))
        self.id_counts, often = IdCounts([], 1), settings.training.min_count
        self.id_counts.items = Counter(dict.fromkeys(ids.to_pylist(), often))
        self.id_counts.categories[0] = Counter(dict.fromkeys(DEVICES, often))
        catalogue = pa.table({"id": ids, "categories": [[CATEGORIES[each]] for each in category]})
        self.features = Features(settings, self.id_counts, DatedTable(catalogue), DatedTable(), None)
        self.items = self.features.items.index.encode(ids)
        self.devices = self.features.context_categories[0].encode(pa.array(DEVICES))
        self.counts = HourlyCounts(settings)
        layer = DrnFeatures(self.features, Slots().filled(self.features), self.counts)
        self.layer = tf.function(layer.__call__, reduce_retracing=True, autograph=False)


@dataclass
class Round:
    """Half an hour's requests."""

    visits: Visits
    block: Block
    encoding: Encoding = field(repr=False)

    @cached_property
    def features(self) -> tuple[np.ndarray, np.ndarray]:
        """DRN's states and actions."""
        states, actions = self.encoding.layer(whole_batch(self.block))
        return states.numpy(), actions.numpy()


class SiteLog:
    def __init__(self, encoding: Encoding, users: int, hours: int) -> None:
        self.encoding = encoding
        self._limits = encoding.features.history_limits
        # Each user's newest behaviours of each kind, with the newest last: items, then times.
        self._tails = [np.zeros((2, users, limit), np.int64) for limit in self._limits]
        self._hourly = np.zeros((len(encoding.items), hours, 2), np.int64)
        self.clicks_of_last_day = np.zeros(len(encoding.items), np.int64)

    def round(self, visits: Visits) -> Round:
        count, histories = len(visits.users), []
        for tail, limit in zip(self._tails, self._limits, strict=True):
            items, times = tail[:, visits.users]
            lengths = np.count_nonzero(items, 1)
            starts = np.arange(1, count + 1) * limit - lengths
            histories.append(Histories(items.ravel().astype(np.int32), times.ravel(), starts, lengths))
        block = Block(
            candidates=self.encoding.items[visits.candidates],
            labels=np.zeros(visits.candidates.shape, np.float32),
            statistics=np.zeros((*visits.candidates.shape, 0), np.float32),
            users=np.ones(count, np.int32),
            times=visits.times,
            context_rows=self.encoding.devices[visits.devices][:, None],
            context_numbers=np.zeros((count, 0), np.float32),
            histories=tuple(histories),
        )
        return Round(visits, block, self.encoding)

    def record(self, visits: Visits, items: np.ndarray, clicks: np.ndarray) -> None:
        times = np.broadcast_to(visits.times[:, None], items.shape)
        np.add.at(self._hourly, (items, times // HOUR_MS), np.stack([np.ones_like(items), clicks], -1))
        for tail, limit, kind in zip(self._tails, self._limits, (clicks, ~clicks), strict=True):
            # A list's items share a time, so their ids order them.
            new = np.stack([np.sort(self.encoding.items[items] * kind), times])
            joined = np.concatenate([tail[:, visits.users], new], -1)
            newest = np.argsort(joined[0] > 0, axis=-1, kind="stable")[:, -limit:]
            tail[:, visits.users] = np.take_along_axis(joined, newest[None], -1)

    def publish_counts(self, now: int) -> None:
        """Refresh the item counts, as a major update does. Until the next, every policy sees these."""
        hour = now // HOUR_MS
        items, hours = np.nonzero(self._hourly[:, :hour, 0])
        counts = ItemCounts(self.encoding.items[items], hours - hour, self._hourly[items, hours])
        self.encoding.counts.assign(now, counts)
        self.clicks_of_last_day = counts.between(self.encoding.items, -24, 0)[1]
