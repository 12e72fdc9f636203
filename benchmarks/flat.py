"""Train a model on a flat sample set, and print its speed and quality as one line of JSON an epoch."""

import argparse
import json
import resource
import sys
import time
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from benchmarks.flat_set import as_requests, encode, flat_settings
from dinflow.settings.learning import MODEL_NAMES
from dinflow.training.data.blocks import blocks
from dinflow.training.fit.learner import Learner
from dinflow.training.metrics import grouped_auc, quality


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", choices=MODEL_NAMES)
    parser.add_argument("samples", type=Path)
    parser.add_argument("--epochs", type=int, default=1)
    parser.add_argument("--batch", type=int, default=512)
    parser.add_argument("--rows", type=int, help="use at most this many rows of each file, for speed runs")
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()

    tables = [pq.read_table(arguments.samples / f"{part}.parquet") for part in ("train", "test")]
    if arguments.rows:
        random = np.random.default_rng(arguments.seed)
        tables = [table.take(random.permutation(len(table))[: arguments.rows]) for table in tables]
    settings = flat_settings({"seed": arguments.seed, "batch_size": arguments.batch})
    features, id_counts, (train, test) = encode(settings, *tables)
    learner = Learner(arguments.model, features, id_counts, settings.training)
    labels, users = (tables[1][name].to_numpy() for name in ("label", "user"))

    # Two batches keep compiling off the clock, as they do for the peers.
    (warm_up,) = blocks([as_requests(tables[0][: 2 * arguments.batch])], features)
    learner.epoch([warm_up])
    learner.predict(warm_up)
    for epoch in range(1, arguments.epochs + 1):
        started = time.perf_counter()
        learner.epoch([train])
        trained = time.perf_counter()
        scores = learner.predict(test)
        scored = time.perf_counter()
        figures = quality(labels, scores)
        line = {
            "model": arguments.model,
            "epoch": epoch,
            "train_per_s": round(len(train.times) / (trained - started)),
            "score_per_s": round(len(labels) / (scored - trained)),
            "auc": round(figures["auc"], 4),
            "gauc": round(grouped_auc(labels, scores, users) or 0.5, 4),
            "log_loss": round(figures["log_loss"], 4),
            "peak_mb": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024,
        }
        print(json.dumps(line), flush=True)


if __name__ == "__main__":
    main()
