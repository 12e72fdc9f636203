"""A flat sample set, in the form in which the trainer reads the lake.

The folder has train.parquet and test.parquet with the columns user, item, category, label, history_items and
history_categories. Models see the item, the category and the history: no user, time or item statistics.
"""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dinflow.settings import Settings
from dinflow.training.data.blocks import Block, blocks
from dinflow.training.data.dated_tables import DatedTable
from dinflow.training.data.features import Features
from dinflow.training.data.id_counts import IdCounts
from dinflow.training.data.requests import Histories, Requests


def flat_settings(training: dict[str, object]) -> Settings:
    events = {"path": "flat", "user": "user", "item": "item", "time": "time", "label": "label"}
    items = {"path": "flat", "id": "item", "category": "category"}
    return Settings.model_validate(
        {"name": "flat", "events": events, "items": items, "samples": {"passed_history": 0}, "training": training}
    )


def encode(settings: Settings, train: pa.Table, test: pa.Table) -> tuple[Features, IdCounts, list[Block]]:
    """The vocabulary comes from `train`. The blocks are `train` and `test`."""
    parts = [as_requests(table) for table in (train, test)]
    id_counts = IdCounts(parts[:1], 0)
    features = Features(
        settings, id_counts, DatedTable(_catalogue(pa.concat_tables([train, test]))), DatedTable(), None
    )
    return features, id_counts, [next(blocks([part], features)) for part in parts]


def as_requests(table: pa.Table) -> Requests:
    lists, count = table["history_items"].combine_chunks(), len(table)
    lengths = lists.value_lengths().to_numpy()
    taken = Histories(_text(lists.flatten()), np.zeros(lengths.sum(), np.int64), np.cumsum(lengths) - lengths, lengths)
    return Requests(
        users=pa.nulls(count, pa.string()),
        times=np.zeros(count, np.int64),
        labels=table["label"].to_numpy(),
        items=_text(table["item"].combine_chunks()),
        negatives=pa.ListArray.from_arrays(np.zeros(count + 1, np.int32), pa.array([], pa.string())),
        context=[],
        taken=taken,
        passed=taken,
    )


def _catalogue(table: pa.Table) -> pa.Table:
    items, categories = (
        np.concatenate([table[own], pc.list_flatten(table[past])])
        for own, past in (("item", "history_items"), ("category", "history_categories"))
    )
    pairs = pa.table({"item": items, "category": categories}).group_by("item").aggregate([("category", "min")])
    lists = pa.ListArray.from_arrays(np.arange(len(pairs) + 1), _text(pairs["category_min"].combine_chunks()))
    return pa.table({"id": _text(pairs["item"]), "categories": lists})


def _text(ids: pa.Array) -> pa.Array:
    return ids.cast(pa.string())
