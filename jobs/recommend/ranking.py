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

from dinflow.core.garbage_collection import collect_rarely
from dinflow.settings.data import Samples
from dinflow.signals.candidates import CandidateSource
from dinflow.signals.history import Behaviour, history_at, history_columns, taken_items
from dinflow.signals.top_k import top_k, with_popularity

SCHEMA = pa.schema({"user_id": pa.string(), "item_id": pa.string(), "rank": pa.int32(), "score": pa.float64()})
REQUESTS_AT_ONCE = 256


@dataclass(frozen=True)
class Ranking:
    model_archive: str
    source: Broadcast[CandidateSource]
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
        requests, shares = [], []
        for user in users:
            behaviours = map(Behaviour, *(user[field] or () for field in Behaviour._fields), strict=True)
            history = history_at(behaviours, self.time, self.limits)
            items, own = self.source.value.gather(taken_items(history), user["excluded"] or (), self.candidates)
            requests.append({"user_id": user["user_id"], "candidates": items, **history_columns(history)})
            shares.append(own)
        answers = _model(self.model_archive).predict(pd.DataFrame(requests).assign(time=self.time))["scores"]
        columns: list[list[Any]] = [[], [], [], []]
        for user, answer, own in zip(requests, answers, shares, strict=True):
            scores = with_popularity(np.array(answer), own) if self.sampled else np.array(answer)
            best = top_k(scores, self.top).tolist()
            items = [user["candidates"][place] for place in best]
            rows = [user["user_id"]] * len(best), items, range(1, 1 + len(best)), scores[best].tolist()
            for column, values in zip(columns, rows, strict=True):
                column += values
        return pa.record_batch(columns, SCHEMA)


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
