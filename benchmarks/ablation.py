"""Validation AUC with one thing changed at a time, as one line of JSON a training. Test rows are never read.

A source is SETTINGS@DAY for a lake that is built up to that day, or a folder with a flat sample set. That is
validated on the newest fifth of each user's training rows or, with FOLDER:overall, of all of them.
A variant is `default`, the name of an input to leave out, or settings under `training` as JSON.
"""

import argparse
import json
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from datetime import date
from itertools import product
from multiprocessing import get_context
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from unittest.mock import patch

import pyarrow.parquet as pq
from sklearn.metrics import roc_auc_score

from benchmarks.flat_set import encode, flat_settings
from dinflow.settings import load_settings
from dinflow.settings.learning import TrainingSettings
from dinflow.training.data.statistics import ItemStatistics
from dinflow.training.data.window import DayWindow
from dinflow.training.fit import learner
from dinflow.training.fit.trainer import Trainer
from dinflow.training.layers import counters
from dinflow.training.layers.history import History
from dinflow.training.runtime import start_tensorflow

INPUTS = {
    "statistics": (ItemStatistics, "inputs"),
    "activity": (counters, "activity"),
    "matches": (counters, "matches"),
    "recency": (History, "recency"),
    "summary": (History, "summary"),
}


def changed(variant: str) -> AbstractContextManager[Any]:
    if variant == "averaging":
        return patch.object(learner, "AVERAGING", 1.0)
    if variant not in INPUTS:
        return nullcontext()
    original: Callable[..., Any] = getattr(*INPUTS[variant])
    return patch.object(*INPUTS[variant], lambda *arguments: 0 * original(*arguments))


def lake_curve(source: str, model: str, training: dict[str, Any]) -> list[float]:
    config, _, day = source.rpartition("@")
    settings = load_settings(Path(config)).model_copy(update={"training": TrainingSettings.model_validate(training)})
    trainer, curve = Trainer(DayWindow(settings, date.fromisoformat(day)), model), []
    trainer.fit(lambda _, figures: curve.append(figures["validation_auc"]))
    return curve


def flat_curve(source: str, model: str, training: dict[str, Any]) -> list[float]:
    folder, overall, _ = source.partition(":overall")
    rows, settings = pq.read_table(Path(folder) / "train.parquet"), flat_settings(training)
    frame = rows.select(["user", "time"]).to_pandas()
    times = frame["time"] if overall else frame.groupby("user")["time"]
    held_out = (times.rank(method="max", pct=True).gt(0.8) & times.rank(method="min").gt(1)).to_numpy()
    features, id_counts, (train, validation) = encode(settings, rows.filter(~held_out), rows.filter(held_out))
    student, curve = learner.Learner(model, features, id_counts, settings.training), [0.0]
    while len(curve) <= settings.training.max_epochs and curve[-1] == max(curve):
        student.epoch([train])
        curve.append(roc_auc_score(validation.labels[:, 0], student.predict(validation)))
    return curve[1:]


def measure(task: tuple[str, int, int, str, str]) -> str:
    model, epochs, seed, variant, source = task
    training = (json.loads(variant) if variant.startswith("{") else {}) | {"seed": seed, "max_epochs": epochs}
    with changed(variant):
        curve = (lake_curve if "@" in source else flat_curve)(source, model, training)
    line = {"model": model, "variant": variant, "source": Path(source).name, "seed": seed}
    return json.dumps(line | {"curve": [round(auc, 4) for auc in curve]})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model")
    parser.add_argument("sources", nargs="+")
    parser.add_argument("--variants", nargs="+", default=["default", *INPUTS, "averaging"])
    parser.add_argument("--seeds", nargs="+", type=int, default=[0, 1, 2])
    parser.add_argument("--epochs", type=int, default=TrainingSettings().max_epochs)
    given = parser.parse_args()
    tasks = product([given.model], [given.epochs], given.seeds, given.variants, given.sources)
    # A new process for each, because TensorFlow finds a compiled step again only in the same state.
    with TemporaryDirectory() as home:
        start_tensorflow(Path(home))
        with get_context("fork").Pool(maxtasksperchild=1) as pool:
            for line in pool.imap(measure, tasks):
                print(line, flush=True)


if __name__ == "__main__":
    main()
