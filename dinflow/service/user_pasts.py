"""Rows by user, in files that are mapped into memory, so that the service does not grow with its users."""

from collections.abc import Iterable
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pyarrow as pa

from dinflow.core.arrays import id_hashes

ROWS_A_FILE = 1_000_000  # each is sorted in memory


class RowsByUser:
    """Users are known by a 64-bit hash. The files lose their names at once, so no end of the process leaves any."""

    def __init__(self, batches: Iterable[pa.RecordBatch], schema: pa.Schema, most_rows: int, scratch: Path) -> None:
        """Each batch has `user_id` and the schema's columns. `most_rows` is an estimate."""
        self._count, stored = 1 + most_rows // ROWS_A_FILE, schema.append(pa.field("user", pa.uint64()))
        scratch.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(dir=scratch, prefix=".service-") as folder:
            paths = [f"{folder}/{number}" for number in range(self._count)]
            with ExitStack() as files:
                writers = [files.enter_context(pa.ipc.new_file(path, stored)) for path in paths]
                for batch in batches:
                    users = id_hashes(batch["user_id"])
                    rows = batch.select(schema.names).cast(schema).append_column("user", pa.array(users))
                    for number, writer in enumerate(writers):
                        writer.write_batch(rows.filter(users % self._count == number))
            self._parts = list(map(_sorted, paths))

    def of(self, user: np.uint64) -> pa.RecordBatch:
        users, rows = self._parts[int(user) % self._count]
        start, end = (int(users.searchsorted(user, side)) for side in ("left", "right"))
        return rows.slice(start, end - start)


def _sorted(path: str) -> tuple[np.ndarray, pa.RecordBatch]:
    with pa.ipc.open_file(path) as unsorted:
        table = unsorted.read_all().sort_by("user")
    with pa.ipc.new_file(path, table.schema) as writer:
        writer.write_batch(pa.record_batch([column.combine_chunks() for column in table.columns], table.schema))
    rows = pa.ipc.open_file(pa.memory_map(path)).get_batch(0)
    return rows["user"].to_numpy(), rows.drop_columns("user")
