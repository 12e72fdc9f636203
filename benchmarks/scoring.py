"""Candidates a second through a registered model: 500 for one user with a history of 50, on a flat sample set."""

import argparse
import json
import time
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import mlflow
import numpy as np
import pandas as pd
import pyarrow.parquet as pq

from benchmarks.flat_set import encode, flat_settings
from dinflow.registry.versions import Registry
from dinflow.training.data.window import Span
from dinflow.training.export.log_model import log_model
from dinflow.training.export.ranker_graph import save_graph
from dinflow.training.fit.learner import Learner

CANDIDATES, HISTORY, REQUESTS = 500, 50, 200


def register(model: str, samples: Path, home: Path) -> str:
    """Barely trained, since the weights do not change the time."""
    settings, rows = flat_settings({}).model_copy(update={"home": home}), pq.read_table(samples / "train.parquet")
    features, id_counts, (_, few) = encode(settings, rows, rows[:2048])
    learner, registry = Learner(model, features, id_counts, settings.training), Registry(settings)
    learner.epoch([few])
    with mlflow.start_run():
        version = mlflow.register_model(
            log_model(settings, "ranker", partial(save_graph, learner, features, Span(0, 0))), registry.name
        )
    return f"models:/{registry.name}/{version.version}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model")
    parser.add_argument("samples", type=Path)
    arguments = parser.parse_args()
    with TemporaryDirectory() as home:
        uri = register(arguments.model, arguments.samples, Path(home))
        started = time.perf_counter()
        ranker = mlflow.pyfunc.load_model(uri)
        loading = time.perf_counter() - started
    items = np.unique(pq.read_table(arguments.samples / "train.parquet")["item"]).astype(str)
    random, seconds = np.random.default_rng(0), []
    for _ in range(1 + REQUESTS):
        candidates, history = (random.choice(items, count, replace=False).tolist() for count in (CANDIDATES, HISTORY))
        request = {"user_id": "u", "candidates": candidates, "history_items": history}
        frame = pd.DataFrame([request | {"history_times": [0] * HISTORY, "history_labels": [1] * HISTORY}])
        started = time.perf_counter()
        ranker.predict(frame)
        seconds.append(time.perf_counter() - started)
    line = {"model": arguments.model, "score_per_s": round(CANDIDATES / np.mean(seconds[1:]))}
    print(json.dumps(line | {"load_seconds": round(loading, 1), "first_call_seconds": round(seconds[0], 1)}))


if __name__ == "__main__":
    main()
