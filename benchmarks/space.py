"""What a version takes on disk with a large catalogue: python -m benchmarks.space FOLDER [ITEMS]."""

import sys
from datetime import date
from pathlib import Path

import numpy as np
import pandas as pd

EVENTS, DAYS, USERS = 600_000, 4, 30_000
SETTINGS = """\
name: shop
events: {path: events.parquet, user: user, item: item, time: time, label: clicked}
items: {path: items.parquet, id: item, category: category, features: {brand: category, price: number}}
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
    start = int(pd.Timestamp(date(2025, 3, 1)).timestamp() * 1000)
    events = {"user": users, "item": ids[shown], "time": start + random.integers(DAYS * 86_400_000, size=EVENTS)}
    clicked = random.random(EVENTS) < np.where(catalogue["category"][shown] % 2, 0.4, 0.1)
    folder.mkdir(parents=True)
    pd.DataFrame(catalogue | {"price": random.lognormal(3, 1, items).round(2)}).to_parquet(folder / "items.parquet")
    pd.DataFrame(events | {"clicked": clicked.astype(int)}).to_parquet(folder / "events.parquet")
    (folder / "dinflow.yaml").write_text(SETTINGS)
    return folder / "dinflow.yaml"


if __name__ == "__main__":
    write_project(Path(sys.argv[1]), int(sys.argv[2]) if sys.argv[2:] else 1_000_000)
