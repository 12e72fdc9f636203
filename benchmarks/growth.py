"""How cost grows with the catalogue, the history and the log. One line of JSON a measurement, on generated data."""

import argparse
import json
import pickle
import re
import resource
import time
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pyarrow as pa

from benchmarks.generated_log import add_days, day, new_project, seconds_of, step_seconds
from dinflow.lake.storage import Lake
from dinflow.settings import load_settings
from dinflow.signals.replay import signals_at

Figures = Iterator[dict[str, float]]


def items(_: Path) -> Figures:
    """Milliseconds a DIN step, with ids drawn evenly from the whole table."""
    from benchmarks.flat_set import encode, flat_settings
    from dinflow.training.fit.learner import Learner

    random, steps, learners = np.random.default_rng(0), 200, {}
    for count in (50_000, 5_000_000):
        settings = flat_settings({"min_count": 1, "max_vocabulary": count})
        tables = []
        for ids, length in ((np.arange(count), 0), (random.integers(count, size=512 * steps), 10)):
            past, offsets = random.integers(count, size=len(ids) * length), np.arange(len(ids) + 1) * length
            lists = [pa.ListArray.from_arrays(offsets, values) for values in (past, past % 100)]
            columns = {"item": ids, "category": ids % 100, "label": ids % 2}
            tables.append(pa.table(columns | {"history_items": lists[0], "history_categories": lists[1]}))
        features, id_counts, (_, block) = encode(settings, *tables)
        id_counts.taken = 10 * id_counts.requests
        learners[count] = Learner("din", features, id_counts, settings.training), block
    seconds: dict[int, list[float]] = {count: [] for count in learners}
    for _ in range(4):
        for count, (learner, block) in learners.items():
            started = time.perf_counter()
            learner.epoch([block])
            seconds[count].append(time.perf_counter() - started)
    for count, times in seconds.items():
        yield {"items": count, "step_milliseconds": round(1000 * float(np.median(times[1:])) / steps, 2)}


def history(folder: Path) -> Figures:
    """A day's build of 100,000 events by 20,000 users, after so many days."""
    for days in (6, 60):
        config = new_project(folder / str(days))
        for numbers in (range(days), range(days, days + 1)):
            add_days(config, numbers, 100_000, 20_000)
            seconds = step_seconds(config, "build", numbers[-1])
        yield {"days_of_history": days, "build_seconds": seconds}


def events(folder: Path) -> Figures:
    """A first run over 15 days. In the larger log, a million of the events are one user's."""
    for count, robot in ((3_000_000, 0), (30_000_000, 1_000_000)):
        config = new_project(folder / str(count))
        add_days(config, range(15), (count - robot) // 15, count // 10)
        if robot:
            add_days(config, range(10, 15), robot // 5, 1)
        seconds = {"build_seconds": step_seconds(config, "build", 14)}
        started = time.perf_counter()
        megabytes = _train_and_weigh(config)
        seconds |= {"train_seconds": round(time.perf_counter() - started), "trainer_megabytes": megabytes}
        yield {"events": count, **seconds, "gate_seconds": step_seconds(config, "gate", 14)}


def service(folder: Path) -> Figures:
    """The service's own memory with no model, and the signals that `recommend` sends to each Spark task. For Linux."""
    from benchmarks.using import served

    for count in (3_000_000, 30_000_000):
        config = new_project(folder / str(count))
        add_days(config, range(15), count // 15, count // 10)
        step_seconds(config, "build", 14)
        settings, started = load_settings(config), time.perf_counter()
        with served(config) as process:
            seconds, status = time.perf_counter() - started, Path(f"/proc/{process}/status").read_text()
        sizes = {name: int(size) // 1024 for name, size in re.findall(r"(RssAnon|VmHWM):\s+(\d+)", status)}
        signals = signals_at(settings, Lake.of(settings).manifest(), settings.end_of(day(14)))
        sizes["signals"] = len(pickle.dumps(signals)) // 2**20
        yield {"events": count, "start_seconds": round(seconds), **{f"{name}_megabytes": sizes[name] for name in sizes}}


def backfill(folder: Path) -> Figures:
    config = new_project(folder)
    add_days(config, range(15), 5_000, 500)
    seconds = seconds_of("-m", "dinflow", "run", "--config", config, "--from", day(1), "--day", day(14))
    yield {"days": 14, "seconds": seconds, "spark_starts": len(list(folder.glob(".dinflow/logs/spark-*.log")))}


def _train_and_weigh(config: Path) -> int:
    """Through a process of its own, whose only child is the trainer."""
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(_trainers_peak, config).result()


def _trainers_peak(config: Path) -> int:
    step_seconds(config, "train", 14)
    return resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss // 1024


def main() -> None:
    measurements = {each.__name__: each for each in (items, history, events, service, backfill)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("measurement", choices=measurements)
    measure = measurements[parser.parse_args().measurement]
    with TemporaryDirectory() as folder:
        for figures in measure(Path(folder)):
            print(json.dumps(figures), flush=True)


if __name__ == "__main__":
    main()
