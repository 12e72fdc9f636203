"""A small simulated lake, written without Spark so that the tests of training are quick."""

from datetime import date

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from dinflow.core.days import DAY_MS, day_start
from dinflow.lake.manifest import Day, Manifest, Partition, Snapshot
from dinflow.lake.storage import Lake
from dinflow.settings import Settings

FIRST_DAY, DAY = date(2024, 3, 1), date(2024, 3, 4)
START = day_start(FIRST_DAY, "UTC")
ITEMS = ["007", "7", "-9223372036854775807", "9007199254740993", "影片", *(f"i{n}" for n in range(35))]
HISTORY = 6
BEHAVIOUR = pa.list_(pa.struct({"item": pa.string(), "time": pa.int64()}))
SAMPLE = pa.struct(
    {"item": pa.string(), "label": pa.int32(), "time": pa.int64(), "taken_end": pa.int32(), "passed_end": pa.int32()}
    | {"negatives": pa.list_(pa.string()), "context_0": pa.string(), "context_1": pa.float64()}
)


def toy_project(folder, *, users=120, sampled=False, **training):
    """Each user likes one of four categories."""
    document = {
        "name": "toy",
        "events": {"path": "log.csv", "user": "u", "item": "i", "time": "t", "label": None if sampled else "click"}
        | {"context": {"tab": "category", "battery": "number"}},
        "items": {"path": "i.csv", "id": "i", "category": "c", "features": {"shop": "category", "price": "number"}},
        "users": {"path": "u.csv", "id": "u", "features": {"age": "number", "city": "category"}},
        "samples": {"history": HISTORY, "passed_history": 3, "negatives": 2},
        "training": {"batch_size": 64, "embedding_size": 4, "tower": [16, 8], "attention_units": [8, 4]} | training,
    }
    settings = Settings.model_validate(document, context={"folder": folder})
    random = np.random.default_rng(0)
    rows = [_user(f"{n:03}", n % 4, random, sampled) for n in range(users)]
    schema = pa.schema({"user_id": pa.string(), "taken": BEHAVIOUR, "passed": BEHAVIOUR, "samples": pa.list_(SAMPLE)})
    tables = {
        "part/samples": pa.Table.from_pylist(rows, schema),
        "part/statistics": pa.table({"item_id": ["7", "7"], "day": [FIRST_DAY, DAY], "shown": [9, 5], "taken": [3, 5]}),
        "items": pa.Table.from_pylist(
            [
                {"id": item, "categories": [f"c{n % 4}", "new"][: n % 7], "feature_0": f"s{n % 4}"}
                | {"feature_1": None if n % 5 else 1.5 * n}
                for n, item in enumerate(ITEMS[:-1])
            ]
        ),
        "users": pa.table({"id": ["000", "001"], "feature_0": [31.0, None], "feature_1": ["Lyon", None]}),
    }
    for name, table in tables.items():
        (settings.home / "lake" / name).mkdir(parents=True)
        pq.write_table(table, settings.home / "lake" / name / "0.parquet")
    Lake.of(settings).commit(
        Manifest(
            days={date(2024, 3, n): Day(events=users * 6, positives=users, fingerprint=f"f{n}") for n in range(1, 5)},
            samples=[Partition(first_day=FIRST_DAY, last_day=DAY, folder="part")],
            items=[Snapshot(day=DAY, folder="items", fingerprint="i")],
            users=[Snapshot(day=DAY, folder="users", fingerprint="u")],
        )
    )
    return settings


def _user(user, liked, random, sampled):
    row = {"user_id": user, "taken": [], "passed": [], "samples": []}
    for time in np.unique(random.integers(START, START + 4 * DAY_MS, random.integers(1, 50))).tolist():
        n = liked + 4 * random.integers(10) if sampled else random.integers(len(ITEMS))
        label = int(sampled or random.random() < (0.9 if n % 4 == liked else 0.1))
        row["samples"].append(
            {"item": ITEMS[n], "label": label, "time": time}
            | {"taken_end": len(row["taken"]), "passed_end": len(row["passed"])}
            | {"negatives": random.choice(ITEMS, random.integers(1, 3)).tolist() if sampled else []}
            | {"context_0": ["a", "b", None][time % 3], "context_1": None if time % 5 == 0 else time % 100}
        )
        row["taken" if label else "passed"].append({"item": ITEMS[n], "time": time})
    return row
