"""What a file is, by its name and its first bytes, and which folders are tables with a log of their own."""

import re
from collections.abc import Iterable
from pathlib import PurePosixPath
from typing import Any, Literal

import pyarrow as pa
from pyarrow import fs

from dinflow.settings.data import Stated

Format = Literal["csv", "parquet", "json"]

STATED: dict[str | None, Format] = {"csv": "csv", "parquet": "parquet", "jsonl": "json"}
SUFFIXES: dict[str, Format] = {".csv": "csv", ".tsv": "csv", ".parquet": "parquet", ".pq": "parquet"}
SUFFIXES |= {".json": "json", ".jsonl": "json", ".ndjson": "json"}
TRAILER = re.compile(r"([.-]\d+)*(\.gz|\.bz2)?$")
# These may hold rows, so only a stated `format` skips them.
PACKED = (".zip", ".7z", ".rar", ".tar", ".tgz", ".xz", ".xls", ".xlsx", ".avro", ".orc")
# Markers, files that are still being written, notes, pictures and code.
NOT_DATA = re.compile(
    r"\.(tmp|part|crc|done|md)$"
    r"|(?i:\.(md5|sha256|pdf|html|docx|png|jpe?g|py|ipynb|sh|sql|ya?ml)$|(^|/)(readme|license)(\.txt)?$)"
)
TABLE_LOGS = {"_delta_log": "Delta", ".hoodie": "Hudi", "metadata": "Iceberg"}


def suffix_of(path: str) -> str:
    """The suffix that tells the format: `.csv` for `log.csv.gz`, and for the rotated `log.csv.2.gz`."""
    return PurePosixPath(TRAILER.sub("", PurePosixPath(path.lower()).name)).suffix


def shown_format(files: Any, path: str) -> Format | None:
    """The format that the first bytes leave no doubt of. A file that cannot be opened is refused when it is read."""
    try:
        with files.open_input_stream(path, compression=None) as stream:
            start = stream.read(256)
        # The magic number, and then a byte of Thrift: a CSV header may begin with PAR1 too.
        if re.match(rb"PAR1[\0-\x08\x0e-\x1f]", start):
            return "parquet"
        if path.endswith((".gz", ".bz2")):
            with files.open_input_stream(path) as stream:
                start = stream.read(256)
    except OSError, pa.ArrowException:
        return None
    return "json" if re.match(rb'(\xef\xbb\xbf)?\s*\{\s*"', start) else None


def is_something_else(files: Any, path: str, stated: Stated | None) -> bool:
    """Whether a folder's file is plainly no part of the table."""
    suffix, wanted = suffix_of(path), STATED.get(stated)
    if NOT_DATA.search(path) or (wanted and suffix in PACKED):
        return True
    if wanted is None or SUFFIXES.get(suffix) == wanted:
        return False
    # Text with a suffix such as `.log` may be either kind.
    return (shown_format(files, path) or SUFFIXES.get(suffix, "csv" if wanted == "parquet" else wanted)) != wanted


def table_among(files: Any, folders: Iterable[str]) -> tuple[str, str] | None:
    """The first of the folders that is a Delta, Hudi or Iceberg table, and which of these."""
    for folder in sorted(folders):
        for name, kind in TABLE_LOGS.items():
            log = f"{folder.rstrip('/')}/{name}"
            try:
                if files.get_file_info(log).type == fs.FileType.Directory and (
                    kind != "Iceberg"
                    or any(each.path.endswith(".metadata.json") for each in files.get_file_info(fs.FileSelector(log)))
                ):
                    return folder, kind
            except OSError:
                continue  # the right to read may end below this folder
    return None
