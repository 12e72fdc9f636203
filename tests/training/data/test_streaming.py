"""What the trainer holds at once, counted in allocated bytes."""

import tracemalloc

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from dinflow.training.data.blocks import blocks
from dinflow.training.data.dated_tables import dated_tables
from dinflow.training.data.features import Features
from dinflow.training.data.id_counts import IdCounts
from dinflow.training.data.requests import read_requests
from dinflow.training.data.window import DayWindow
from tests.training.toy_lake import DAY, START, toy_project

EVENTS = 1_000_000


def add_a_user_with_a_million_events(folder):
    small = pq.read_table(folder / "0.parquet")
    events = {"time": START + 300 * np.arange(EVENTS), "taken_end": np.arange(EVENTS, dtype=np.int32)}
    lists = {}
    for column in ("taken", "passed", "samples"):
        like = small[column].combine_chunks().flatten().take(np.zeros(EVENTS, int))
        fields = [pa.array(events[part.name]) if part.name in events else like.field(part.name) for part in like.type]
        lists[column] = pa.ListArray.from_arrays([0, EVENTS], pa.StructArray.from_arrays(fields, fields=like.type))
    pq.write_table(pa.table({"user_id": ["robot"], **lists}), folder / "1.parquet")


def test_memory_stays_flat_as_rows_grow_with_a_user_who_has_a_million_events(tmp_path):
    settings = toy_project(tmp_path)
    add_a_user_with_a_million_events(settings.home / "lake/part/samples")
    window = DayWindow(settings, DAY)
    id_counts = IdCounts(read_requests(window, window.span), 2)
    features = Features(settings, id_counts, *dated_tables(window), None)
    (folder,), peaks = window.folders, []
    for copies in (2, 6):
        window.folders = [folder] * copies
        tracemalloc.start()
        sizes = [
            (len(block.times), pa.total_allocated_bytes())
            for block in blocks(read_requests(window, window.span), features)
        ]
        rows, arrow = zip(*sizes, strict=True)
        peaks.append(tracemalloc.get_traced_memory()[1] + max(arrow))
        tracemalloc.stop()
        assert sum(rows) == copies * id_counts.requests > copies * EVENTS
    assert peaks[1] < 1.1 * peaks[0] < 1e9
