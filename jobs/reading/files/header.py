"""Find a CSV file's header and separator: those under which it has the columns that the settings name."""

import csv
import re
from collections.abc import Collection
from typing import NamedTuple

from dinflow.jobs.reading.files.text import LONGEST_LINE
from dinflow.settings.data import Table

SEPARATORS = (",", ";", "\t", "|", "::")
TITLE_LINES = 30

csv.field_size_limit(LONGEST_LINE)


class Header(NamedTuple):
    separator: str
    columns: list[str]
    above: list[list[str]]
    """The rows of a title."""


def plain(name: str) -> str:
    """Normalise a column's name: `User ID` becomes `user_id`."""
    return re.sub(r"[\s_-]+", "_", name.strip().lower())


def cells(line: str, separator: str, escaped: bool = False) -> list[str]:
    """Split a line into cells. With a separator of several characters, quotes are ordinary."""
    if len(separator) > 1:
        return [cell.strip() for cell in line.split(separator)]
    rows = csv.reader([line], delimiter=separator, skipinitialspace=separator != " ", escapechar="\\" * escaped or None)
    return [cell.strip() for cell in next(rows)]


def first_lines(start: str, count: int = TITLE_LINES) -> list[str]:
    return [line for line in start.strip("\n").split("\n", count)[:count] if line.strip()]


def find_header(start: str, table: Table, wanted: Collection[str]) -> Header:
    """Find the line and separator that give most of the `wanted` names, or else split the first line finely."""
    lines, separators = first_lines(start), [table.separator] if table.separator else SEPARATORS
    if columns := table.columns:
        fitting = max(separators, key=lambda each: sum(len(cells(line, each)) == len(columns) for line in lines))
        return Header(fitting, columns, [])

    def merit(choice: tuple[int, str]) -> tuple[int, int, int]:
        names = cells(lines[choice[0]], choice[1])
        return len({*map(plain, names)}.intersection(wanted)), -choice[0], len(names)

    place, separator = max(((place, each) for place in range(len(lines)) for each in separators), key=merit)
    return Header(separator, cells(lines[place], separator), [cells(line, separator) for line in lines[:place]])
