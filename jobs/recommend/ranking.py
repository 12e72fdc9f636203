"""What a Spark worker does with a batch of users: gather each one's candidates, score them and keep the best."""

import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from pyspark import Broadcast, SparkFiles
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from dinflow.core.arrays import id_hashes
from dinflow.core.garbage_collection import collect_rarely
from dinflow.registry.artifacts import input_names
from dinflow.settings.data import Samples
from dinflow.signals.history import Behaviour, history_at, history_columns, taken_columns
from dinflow.signals.rules import RULES
from dinflow.signals.state import Signals
from dinflow.signals.top_k import SIGNALS, packed, top_k, with_popularity

SCHEMA = pa.schema({"user_id": pa.string(), "item_id": pa.string(), "rank": pa.int32(), "score": pa.float64()})
REQUESTS_AT_ONCE = 256


@dataclass(frozen=True)
class Ranking:
    model_archive: str | None
    rule: str | None
    """What ranks if there is no model."""
    signals: Broadcast[Signals]
    time: int
    candidates: int
    top: int
    sampled: bool
    limits: Samples

    def __call__(self, batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        """Rank the rows of `user_rows`."""
        for batch in batches:
            for start in range(0, len(batch), REQUESTS_AT_ONCE):
                yield self._rank(batch.slice(start, REQUESTS_AT_ONCE).to_pylist())

    def _rank(self, users: list[dict[str, Any]]) -> pa.RecordBatch:
        signals, requests, values = self.signals.value, [], []
        used_until = self.time + signals.list_life
        for user in users:
            behaviours = map(Behaviour, *(user[field] or () for field in Behaviour._fields), strict=True)
            history = history_at(behaviours, self.time, self.limits)
            moment = signals.at(user["user_id"], *taken_columns(history), used_until)
            items, own = moment.retrieved(self.candidates, np.sort(id_hashes(user["excluded"] or ())), self.top)
            requests.append({"user_id": user["user_id"], "candidates": items, **history_columns(history)})
            values.append(own)
        columns: list[list[Any]] = [[], [], [], []]
        for user, scores in zip(requests, self._scores(pd.DataFrame(requests), values), strict=True):
            best = top_k(scores, self.top).tolist()
            items = [user["candidates"][place] for place in best]
            rows = [user["user_id"]] * len(best), items, range(1, 1 + len(best)), scores[best].tolist()
            for column, more in zip(columns, rows, strict=True):
                column += more
        return pa.record_batch(columns, SCHEMA)

    def _scores(self, requests: pd.DataFrame, values: list[np.ndarray]) -> Iterable[np.ndarray]:
        if self.model_archive is None:
            return map(RULES[self.rule or ""], values)
        model, requests = _model(self.model_archive), requests.assign(time=self.time)
        if SIGNALS in input_names(model):
            return map(np.array, model.predict(requests.assign(**{SIGNALS: [*map(packed, values)]}))["scores"])
        scores = map(np.array, model.predict(requests)["scores"])
        return map(with_popularity, scores, values, strict=True) if self.sampled else scores


@cache
def _model(archive: str) -> Any:
    """Load the model once for each worker, since Spark keeps its Python process between tasks."""
    collect_rarely()
    # Spark runs a worker on each core.
    for pool in ("INTRAOP", "INTEROP"):
        os.environ.setdefault(f"TF_NUM_{pool}_THREADS", "1")
    import mlflow.pyfunc

    return mlflow.pyfunc.load_model(SparkFiles.get(archive))


def user_rows(active: DataFrame, tails: DataFrame, excluded: DataFrame) -> DataFrame:
    """A row for each active user, with a list for each field of a behaviour, and the `excluded` items."""
    behaviours = F.collect_list(F.struct("time", F.col("item_id").alias("item"), "label")).alias("behaviours")
    rows = active
    for table, column in ((tails, behaviours), (excluded, F.collect_set("item_id").alias("excluded"))):
        rows = rows.join(table.join(active, "user_id", "left_semi").groupBy("user_id").agg(column), "user_id", "left")
    return rows.select("user_id", "excluded", *(f"behaviours.{field}" for field in Behaviour._fields))
