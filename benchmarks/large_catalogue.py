"""Space, and the service's speed, with a million items. One line of JSON a measurement, on a generated log."""

import json
import time
from datetime import date
from http.client import HTTPConnection
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

from benchmarks.generated_log import seconds_of
from benchmarks.using import PORT, latency, post, served
from dinflow.core.days import DAY_MS

ITEMS, EVENTS, DAYS, USERS = 1_000_000, 600_000, 4, 30_000
START = int(pd.Timestamp(date(2025, 3, 1)).timestamp() * 1000)
SETTINGS = """\
name: shop
events: {path: events.parquet, user: user, item: item, time: time, label: clicked}
items: {path: items.parquet, id: item, category: category, features: {brand: category, price: number}}
models: [din]
"""


def write_project(folder: Path, items: int) -> Path:
    """Ids of ten random characters, since consecutive numbers would compress to nothing."""
    random = np.random.default_rng(0)
    ids = np.array([f"{number:010x}" for number in random.choice(16**10, items, replace=False)])
    catalogue = {
        "item": ids,
        "category": random.integers(500, size=items),
        "brand": random.integers(20_000, size=items),
    }
    shown, users = (items * random.random(EVENTS) ** 3).astype(int), random.integers(USERS, size=EVENTS)
    events = {"user": users, "item": ids[shown], "time": START + random.integers(DAYS * DAY_MS, size=EVENTS)}
    clicked = random.random(EVENTS) < np.where(catalogue["category"][shown] % 2, 0.4, 0.1)
    folder.mkdir(parents=True)
    pd.DataFrame(catalogue | {"price": random.lognormal(3, 1, items).round(2)}).to_parquet(folder / "items.parquet")
    pd.DataFrame(events | {"clicked": clicked.astype(int)}).to_parquet(folder / "events.parquet")
    (folder / "dinflow.yaml").write_text(SETTINGS)
    return folder / "dinflow.yaml"


def megabytes(folder: Path) -> int:
    return sum(file.stat().st_size for file in folder.rglob("*") if file.is_file()) // 10**6


def events_a_second(config: Path, calls: int = 50) -> int:
    """In calls of 1,000 from one client, each waiting for its acknowledgement."""
    random, connection = np.random.default_rng(1), HTTPConnection("127.0.0.1", PORT)
    count, items = 1_000 * calls, pd.read_parquet(config.with_name("items.parquet"))["item"]
    events = pd.DataFrame(
        {
            "user_id": random.integers(USERS, size=count).astype(str),
            "item_id": items.sample(count, random_state=1).to_numpy(),
            "time": START + DAYS * DAY_MS + 100 * np.arange(count),
            "label": random.integers(2, size=count),
        }
    ).to_dict("records")
    started = time.perf_counter()
    for start in range(0, count, 1_000):
        assert post(connection, "/events", {"events": events[start : start + 1_000]})[0] == 200
    return round(count / (time.perf_counter() - started))


def main() -> None:
    with TemporaryDirectory() as scratch:
        config = write_project(Path(scratch) / "shop", ITEMS)
        seconds = seconds_of("-m", "dinflow", "run", "--config", config)
        sizes = {part.name: megabytes(part) for part in config.with_name(".dinflow").iterdir() if part.is_dir()}
        print(json.dumps({"run_seconds": seconds, "megabytes": sizes}), flush=True)
        with served(config):
            print(json.dumps(latency(config, lambda random: {"user_id": str(random.integers(USERS))})), flush=True)
            print(json.dumps({"events_a_second": events_a_second(config)}))


if __name__ == "__main__":
    main()
