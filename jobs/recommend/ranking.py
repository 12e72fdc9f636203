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

from dinflow.core.garbage_collection import collect_rarely
from dinflow.signals.candidates import CandidateSource, against_the_catalogue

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

    def __call__(self, batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        """Each row has user_id, the three lists of a history, and `excluded`."""
        for batch in batches:
            for start in range(0, len(batch), REQUESTS_AT_ONCE):
                yield self._rank(batch.slice(start, REQUESTS_AT_ONCE).to_pylist())

    def _rank(self, users: list[dict[str, Any]]) -> pa.RecordBatch:
        shares = []
        for user in users:
            taken = [item for item, label in zip(user["history_items"], user["history_labels"], strict=True) if label]
            user["candidates"], own = self.source.value.gather(taken, user.pop("excluded"), self.candidates)
            shares.append(own)
        answers = _model(self.model_archive).predict(pd.DataFrame(users).assign(time=self.time))["scores"]
        columns: list[list[Any]] = [[], [], [], []]
        for user, answer, own in zip(users, answers, shares, strict=True):
            scores = against_the_catalogue(np.array(answer), own) if self.sampled else np.array(answer)
            best = np.argsort(-scores, kind="stable")[: self.top].tolist()
            items = [user["candidates"][place] for place in best]
            rows = [user["user_id"]] * len(best), items, range(1, 1 + len(best)), scores[best].tolist()
            for column, values in zip(columns, rows, strict=True):
                column += values
        return pa.record_batch(columns, SCHEMA)


@cache
def _model(archive: str) -> Any:
    """Once for each worker, since Spark keeps its Python process from one task to the next."""
    collect_rarely()
    # Spark runs a worker on each core.
    for pool in ("INTRAOP", "INTEROP"):
        os.environ.setdefault(f"TF_NUM_{pool}_THREADS", "1")
    import mlflow.pyfunc

    return mlflow.pyfunc.load_model(SparkFiles.get(archive))
