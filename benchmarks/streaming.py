"""Samples a second from a built lake, against the same model on the same rows held encoded, as flat.py holds them."""

import argparse
import json
import time
from datetime import date
from pathlib import Path
from statistics import median

from dinflow.settings import load_settings
from dinflow.training.data.blocks import blocks
from dinflow.training.data.requests import read_requests
from dinflow.training.data.window import DayWindow
from dinflow.training.fit.trainer import Trainer


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model")
    parser.add_argument("config", type=Path)
    parser.add_argument("day", type=date.fromisoformat)
    given = parser.parse_args()
    trainer = Trainer(DayWindow(load_settings(given.config), given.day), given.model)
    held = list(blocks(read_requests(trainer.window, trainer.span), trainer.features))
    trainer.learner.epoch(trainer.validation)
    rates: dict[str, list[float]] = {"lake": [], "held": []}
    for _ in range(3):
        streamed = blocks(read_requests(trainer.window, trainer.span), trainer.features)
        for name, source in (("lake", streamed), ("held", held)):
            started = time.perf_counter()
            rates[name].append(trainer.learner.epoch(source)[1] / (time.perf_counter() - started))
    print(json.dumps({name: round(median(values)) for name, values in rates.items()}))


if __name__ == "__main__":
    main()
