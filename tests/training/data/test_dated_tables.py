"""A row sees the catalogue as it was before the row."""

from datetime import timedelta

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from dinflow.core.days import DAY_MS
from dinflow.lake.manifest import Snapshot
from dinflow.lake.storage import Lake
from dinflow.training.data.window import DayWindow
from dinflow.training.fit.trainer import Trainer
from tests.training.toy_lake import DAY, FIRST_DAY, START, toy_project


def test_a_price_that_changes_daily_is_seen_only_from_the_next_day(tmp_path):
    settings = toy_project(tmp_path)
    lake, snapshots = Lake.of(settings), []
    items = lake.table("items")
    for number in range(4):
        (folder := settings.home / "lake" / f"items-{number}").mkdir()
        prices = pa.array([float(number)] * len(items))
        pq.write_table(items.drop_columns("feature_1").append_column("feature_1", prices), folder / "0.parquet")
        snapshots.append(Snapshot(day=FIRST_DAY + timedelta(days=number), folder=folder.name, fingerprint=str(number)))
    lake.commit(lake.manifest().model_copy(update={"items": snapshots}))
    trainer = Trainer(DayWindow(settings, DAY), "base")
    catalogue, (item,) = trainer.learner.embedding.catalogue, trainer.features.items.index.encode(pa.array(["7"]))

    def prices_at(*days):
        times = START + (np.array(days) * DAY_MS).astype(np.int64)
        return catalogue.describe(np.full(len(days), item), times).numbers.numpy().ravel().tolist()

    # The first day has nothing older to see, and requests after the window see the newest.
    assert prices_at(0.5, 1.5, 2, 3.99, 4) == [0, 0, 1, 2, 3]
    catalogue.drop_before(trainer.split.gate.start)
    assert prices_at(3.99, 4) == [2, 3]
