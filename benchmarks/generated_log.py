"""A project on a generated log of impressions, of any size, and its commands run as a user would."""

import subprocess
import sys
import time
from datetime import date, timedelta
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from dinflow.core.days import DAY_MS, day_start

ITEMS, TOPICS = 50_000, 20
SETTINGS = """\
name: generated
events: {path: events, user: user, item: item, time: time, label: clicked}
items: {path: items.parquet, id: item, category: topic}
"""


def day(number: int) -> date:
    return date(2024, 1, 1) + timedelta(days=number)


def new_project(folder: Path, models: str = "[din]") -> Path:
    (folder / "events").mkdir(parents=True)
    pq.write_table(pa.table({"item": np.arange(ITEMS), "topic": np.arange(ITEMS) % TOPICS}), folder / "items.parquet")
    (folder / "dinflow.yaml").write_text(f"{SETTINGS}models: {models}\n")
    return folder / "dinflow.yaml"


def add_days(config: Path, numbers: range, events: int, users: int) -> None:
    """So many events each day. Each user favours one topic in four, and a few items get most impressions."""
    for number in numbers:
        random = np.random.default_rng(number)
        user, item = random.integers(users, size=events), (ITEMS * random.random(events) ** 4).astype(int)
        columns = {
            "user": user,
            "item": item,
            "time": day_start(day(number), "UTC") + random.integers(DAY_MS, size=events),
            "clicked": random.random(events) < np.where(user % 4 == item % 4, 0.5, 0.1),
        }
        pq.write_table(pa.table(columns), config.parent / "events" / f"{day(number)}-{users}.parquet")


def seconds_of(*arguments: object) -> float:
    """Of a new Python process with these arguments."""
    started = time.perf_counter()
    done = subprocess.run([sys.executable, *map(str, arguments)], capture_output=True, text=True)
    if done.returncode:
        sys.exit(done.stderr)
    return round(time.perf_counter() - started, 2)


def step_seconds(config: Path, step: str, number: int, model: str = "din") -> float:
    """One task of the daily DAG, in a process of its own."""
    calls = {"build": "build(config, day, day)", "train": f"train(load(config), day, {model!r})"}
    script = (
        "import datetime, pathlib, sys; from dinflow.settings import load_settings as load;"
        f"from dinflow.pipeline.{step} import {step};"
        "config, day = pathlib.Path(sys.argv[1]), datetime.date.fromisoformat(sys.argv[2]);"
    )
    return seconds_of("-c", script + calls.get(step, "gate(load(config), day)"), config, day(number))
