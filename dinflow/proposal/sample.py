"""The first rows of a log whose columns are not known yet, as text."""

from collections import Counter
from dataclasses import dataclass

import pyarrow as pa

from dinflow.core.errors import InputError
from dinflow.jobs.reading.files.columns import MALFORMED
from dinflow.jobs.reading.files.header import SEPARATORS, TITLE_LINES, cells, first_lines
from dinflow.jobs.reading.files.json_lines import objects_in
from dinflow.jobs.reading.files.parquet import parquet_file
from dinflow.jobs.reading.files.quotes import without_escapes
from dinflow.jobs.reading.files.text import survey
from dinflow.lake.input_files import SourceFile, list_files
from dinflow.settings.data import Table

ROWS = 20_000


@dataclass(frozen=True)
class Sample:
    columns: dict[str, list[str]]
    """Without the empty values."""
    rows: int
    separator: str | None = None
    has_header: bool = True


def read_sample(table: Table) -> Sample:
    """Read the first rows of the table's largest file."""
    file = max(list_files(table.path, "LOG"), key=lambda file: file.size)
    kind = file.read_as(None)
    sample = _parquet(file) if kind == "parquet" else _text(file, table, kind == "json")
    if not any(sample.columns.values()):
        raise InputError(f"{file.location} holds no rows{' that are a JSON object each' * (kind == 'json')}.")
    return sample


def _parquet(file: SourceFile) -> Sample:
    with parquet_file(file) as parquet:
        rows = next(parquet.iter_batches(ROWS), pa.record_batch([]))
    return Sample(
        {name: [str(each) for each in values if each is not None] for name, values in rows.to_pydict().items()},
        len(rows),
    )


def _text(file: SourceFile, table: Table, is_json: bool) -> Sample:
    found = survey(file, table, "events")
    lines = first_lines(found.start, ROWS)
    if is_json or not lines:
        return _json(lines)
    readings = [lines, [*map(without_escapes, lines)]] if found.has_backslash_quote else [lines]
    return max((_csv(each, table.separator) for each in readings), key=lambda each: (each.has_header, each.rows))


def _json(lines: list[str]) -> Sample:
    columns: dict[str, list[str]] = {}
    rows = [row for line in lines for row in objects_in(line) if MALFORMED not in row]
    for row in rows:
        for name, value in row.items():
            columns.setdefault(name, []).extend([] if value is None else [value])
    return Sample(columns, len(rows))


def _csv(lines: list[str], stated: str | None) -> Sample:
    def shape(separator: str) -> tuple[int, int]:
        """How many of the first lines agree on a width, and that width."""
        width, count = Counter(len(cells(line, separator)) for line in lines[:200]).most_common(1)[0]
        return count * (width > 2), width

    separator = stated or max(SEPARATORS, key=shape)
    if (width := shape(separator)[1]) < 3:
        raise InputError("A log needs three columns: a user, an item and a time. If it has them, give --separator.")
    table = [cells(line, separator) for line in lines]
    start = next((place for place, row in enumerate(table[:TITLE_LINES]) if len(row) == width and _is_data(row)), 1)
    # The lowest line above the data that names most of the columns; a title or a row of units names fewer.
    header = max(reversed(table[:start]), key=lambda row: sum(map(bool, row)), default=[])
    has_header = sum(map(bool, header)) > max(2, width / 2)
    names = header if has_header else [f"column_{place}" for place in range(1, 1 + width)]
    rows = [row for row in table[start:] if len(row) == width]
    columns = {name: [row[place] for row in rows if row[place]] for place, name in enumerate(names[:width]) if name}
    return Sample(columns, len(rows), separator, has_header)


def _is_data(row: list[str]) -> bool:
    """Whether a row looks like data: one cell is mostly digits, as a time is."""
    return sum(map(bool, row)) > 2 and any(sum(map(str.isdigit, cell)) > max(len(cell) / 2, 3) for cell in row)
