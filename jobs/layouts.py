"""Look at the start of each file, so that only files of one layout are read together.

Spark matches CSV columns by position, and would silently mix files whose columns come in different orders.
"""

import csv
import io
from collections import defaultdict
from dataclasses import dataclass

import pyarrow as pa
import pyarrow.parquet as pq

from dinflow.core.errors import InputError
from dinflow.core.settings.data import Table
from dinflow.core.sources import Format, SourceFile, file_system

GLANCE_CHARACTERS = 100_000
UNDECODABLE = "\ufffd"
PACKED = (".zip", ".7z", ".rar", ".tar", ".tgz", ".xz", ".xls", ".xlsx")


@dataclass(frozen=True)
class Layout:
    format: Format
    columns: tuple[str, ...] = ()
    """Empty for JSON Lines, whose rows each name their own."""
    types: tuple[str, ...] = ()
    separator: str = ","
    multiline: bool = False


def group_by_layout(files: list[SourceFile], table: Table, section: str) -> dict[Layout, list[SourceFile]]:
    """Empty files are left out."""
    groups = defaultdict(list)
    for file in files:
        try:
            layout = _layout(file, table, section) if file.size else None
        except UnicodeError as error:
            raise wrong_encoding(file.location, table, section) from error
        except (OSError, pa.ArrowException, csv.Error) as error:
            raise InputError(f"Cannot read {file.location}: {error}. Replace the file, or remove it.") from error
        if layout:
            groups[layout].append(file)
    return groups


def wrong_encoding(location: str, table: Table, section: str) -> InputError:
    return InputError(
        f"{location} is not text in {table.encoding}. Set `{section}.encoding` to the file's, such as cp1252 or gbk."
    )


def _layout(file: SourceFile, table: Table, section: str) -> Layout | None:
    if file.suffix in PACKED:
        raise InputError(f"Cannot read {file.location}. Unpack or convert it to CSV, Parquet or JSON Lines.")
    files, path = file_system(file.location)
    if file.format == "parquet":
        schema = pq.read_schema(path, filesystem=files)
        return Layout("parquet", tuple(schema.names), tuple(map(str, schema.types)))
    # Undecodable bytes are marked as Spark marks them, so that a bad row near the top is one rejected row.
    with io.TextIOWrapper(files.open_input_stream(path), table.encoding, errors="replace") as stream:
        start = stream.read(GLANCE_CHARACTERS).lstrip("\ufeff\n")
    if not start.strip():
        return None
    first_line = start.partition("\n")[0]
    if "\0" in first_line or (UNDECODABLE in first_line and file.format == "csv" and not table.columns):
        raise wrong_encoding(file.location, table, section)
    if file.format == "json":
        return Layout("json")
    separator = table.separator or ("\t" if file.suffix == ".tsv" else ",")
    if len(separator) > 1:
        return Layout("csv", tuple(table.columns or map(str.strip, first_line.split(separator))), separator=separator)
    columns = table.columns or [name.strip() for name in next(csv.reader([first_line], delimiter=separator))]
    multiline = _has_quoted_line_break(start, separator, len(columns))
    return Layout("csv", tuple(columns), separator=separator, multiline=multiline)


def _has_quoted_line_break(text: str, separator: str, width: int) -> bool:
    """Reading across lines is kept for files that need it: there, one stray quote swallows many rows."""
    if '"' not in text:
        return False
    rows = csv.reader(io.StringIO(text), delimiter=separator, strict=True)
    try:
        return any(len(row) == width and any("\n" in field for field in row) for row in rows)
    except csv.Error:
        return False
