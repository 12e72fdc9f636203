"""Warm against cold, day by day, on a lake that is built up to the last day. One line of JSON a day.

The warm line starts cold on the first day only. Both are scored on the day's gate rows.
"""

import argparse
import json
import time
from datetime import date
from pathlib import Path
from tempfile import TemporaryDirectory

from dinflow.lake.storage import Lake
from dinflow.settings import load_settings
from dinflow.training.data.window import DayWindow
from dinflow.training.fit.checkpoint import save_checkpoint
from dinflow.training.fit.trainer import Trainer


def timed(window: DayWindow, model: str, parent: tuple[Path, int] | None) -> tuple[Trainer, dict[str, float]]:
    """`seconds` is everything from reading the lake to the last validation."""
    started, epochs = time.perf_counter(), []
    trainer = Trainer(window, model)
    if parent:
        trainer.resume(*parent)
    trainer.fit(lambda _, figures: epochs.append(figures["samples"]))
    seconds = time.perf_counter() - started
    return trainer, {
        "auc": round(trainer.gate_scores()[1]["auc"], 4),
        "samples": sum(epochs),
        "seconds": round(seconds, 1),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model")
    parser.add_argument("config", type=Path)
    parser.add_argument("first", type=date.fromisoformat)
    parser.add_argument("last", type=date.fromisoformat)
    arguments = parser.parse_args()
    settings, parent = load_settings(arguments.config), None
    days = [day for day in Lake.of(settings).manifest().built_days() if arguments.first <= day <= arguments.last]
    with TemporaryDirectory() as scratch:
        for day in days:
            trainer, cold = timed(DayWindow(settings, day), arguments.model, None)
            if parent:
                trainer, warm = timed(DayWindow(settings, day), arguments.model, parent)
                print(json.dumps({"day": str(day), "cold": cold, "warm": warm}), flush=True)
            save_checkpoint(trainer.learner, trainer.features, Path(scratch))
            parent = Path(scratch), trainer.split.train.end


if __name__ == "__main__":
    main()
