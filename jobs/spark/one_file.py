"""A data frame as one local Parquet file, which appears whole or not at all."""

from pathlib import Path
from tempfile import TemporaryDirectory

import pyarrow.parquet as pq
from pyspark.sql import DataFrame

from dinflow.lake.storage import EXPORTS, Lake


def write_one_file(rows: DataFrame, lake: Lake, out: Path) -> int:
    """Write the rows and return their number. Workers write parts, and the driver joins them."""
    # Beside the target, so that the last step is a rename.
    with TemporaryDirectory(dir=out.parent, prefix=".dinflow-") as scratch:
        parts, whole = lake.new_folder(EXPORTS), Path(scratch) / "whole.parquet"
        try:
            rows.write.parquet(lake.uri(parts))
            with pq.ParquetWriter(whole, lake.schema(parts)) as writer:
                for batch in lake.batches(parts, rows=65_536):
                    writer.write_batch(batch)
        finally:
            lake.discard(parts)
        whole.replace(out)
    return int(pq.read_metadata(out).num_rows)
