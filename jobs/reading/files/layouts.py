"""Group files by their layout, so that only those of one are read together.

Spark matches CSV columns by position, and would silently mix files whose columns come in different orders.
"""

import re
from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass, field
from urllib.parse import unquote

from dinflow.core.errors import InputError
from dinflow.jobs.reading.files.columns import MALFORMED
from dinflow.jobs.reading.files.header import cells, find_header, first_lines, plain
from dinflow.jobs.reading.files.json_lines import objects_in
from dinflow.jobs.reading.files.parquet import parquet_file
from dinflow.jobs.reading.files.quotes import Quoting, escapes_with_backslash, quoting_of, without_escapes
from dinflow.jobs.reading.files.text import survey
from dinflow.lake.file_formats import Format
from dinflow.lake.input_files import SourceFile
from dinflow.settings.data import Table

EVEN_ROWS = 10  # so many last fields of one length tell that a shorter one was cut


@dataclass(frozen=True)
class Layout:
    format: Format
    columns: tuple[str, ...] = ()
    """Of JSON Lines, whose rows each name their own, only the spellings of those that are wanted."""
    types: tuple[str, ...] = ()
    """Of Parquet: each column's, and then how each leaf is stored."""
    separator: str = ","
    quoting: Quoting = "none"
    escaped: bool = False
    """Whether a backslash escapes a quote."""
    folders: tuple[str, ...] = ()
    """Wanted names that stand in the path, as `day` does in `day=2024-06-01/`."""


@dataclass
class Group:
    files: list[SourceFile] = field(default_factory=list)
    headings: set[tuple[str, ...]] = field(default_factory=set)
    """The rows of titles and headers."""
    cut_off: set[tuple[str, ...]] = field(default_factory=set)


def group_by_layout(
    files: list[SourceFile], table: Table, section: str, wanted: Collection[str]
) -> dict[Layout, Group]:
    """Group the files that are not empty. `wanted` are the plain names of the columns in use."""
    groups: dict[Layout, Group] = defaultdict(Group)
    for file in files:
        if file.location.rpartition("/")[2].startswith(("_", ".")):
            raise InputError(f"Spark passes over a file whose name starts with _ or a dot. Rename {file.location}.")
        own = Group([file])
        if file.size and (layout := _layout(file, table, section, wanted, own)):
            groups[layout].files.append(file)
            groups[layout].headings |= own.headings
            groups[layout].cut_off |= own.cut_off
    return groups


def _layout(file: SourceFile, table: Table, section: str, wanted: Collection[str], own: Group) -> Layout | None:
    folders = tuple(
        name for name in re.findall(r"/([^/=]+)=[^/]*(?=/)", file.location) if plain(unquote(name)) in wanted
    )
    kind = file.read_as(table.format)
    if kind == "parquet" and table.format not in (None, "parquet"):
        raise InputError(f"{file.location} is Parquet, not {table.format}. Mend `{section}.format`.")
    if kind == "parquet":
        with parquet_file(file) as parquet:
            schema, stored = parquet.schema_arrow, [leaf.physical_type for leaf in parquet.schema]
        return Layout("parquet", tuple(schema.names), (*map(str, schema.types), *stored), folders=folders)
    found = survey(file, table, section)
    if not found.start.strip():
        return None
    # With `columns`, a query may take a line of JSON apart by itself.
    if kind == "json" and not (table.columns and file.format == "csv" and not table.format):
        if table.is_wide_text:
            raise InputError(f"Spark cannot read JSON Lines in {table.encoding}. Convert {file.location} to UTF-8.")
        return Layout("json", _spellings(first_lines(found.start), wanted), folders=folders)
    separator, columns, above = find_header(found.start, table, wanted)
    if (
        table.columns
        and (first := [*map(plain, cells(first_lines(found.start)[0], separator))])
        != (stated := [*map(plain, columns)])
        and sorted(first) == sorted(stated)
    ):
        raise InputError(
            f"The header of {file.location} has another order than `{section}.columns`. Leave that key out."
        )
    own.headings = {tuple(row[: len(columns)]) for row in (*above, columns)}
    quoting: Quoting = "within lines" if len(separator) == 1 else "none"
    shape, escaped = (separator, len(columns)), quoting != "none" and table.quote_escape == "backslash"
    if quoting != "none" and found.has_backslash_quote and not table.quote_escape:
        escaped = escapes_with_backslash(file, table, section, *shape)
    if quoting != "none" and (found.has_open_quote or table.is_wide_text or escaped):
        quoting = quoting_of(file, table, section, *shape, escaped)
    unended = [*map(without_escapes, found.unended)] if escaped else found.unended
    if unended and _is_cut_off(unended, separator, quoting):
        own.cut_off = {tuple(cells(found.unended[-1], separator, escaped))}
    return Layout("csv", tuple(columns), separator=separator, quoting=quoting, escaped=escaped, folders=folders)


def _is_cut_off(lines: list[str], separator: str, quoting: Quoting) -> bool:
    """Whether the last line ends within its last field."""
    if quoting == "within lines" and lines[-1].rpartition(f'{separator}"')[0] and lines[-1].count('"') % 2:
        return True
    *before, last = (cells(line, separator)[-1] for line in lines if line.strip())
    lengths = set(map(len, before))
    return (
        len(before) >= EVEN_ROWS
        and len(lengths) == 1
        and len(last) < min(lengths)
        and last.lower() not in ("true", "no")
    )


def _spellings(lines: list[str], wanted: Collection[str]) -> tuple[str, ...]:
    for line in lines:
        if (first := next(objects_in(line), {})) and MALFORMED not in first:
            return tuple(sorted(key for key in first if plain(key) in wanted))
    return ()
