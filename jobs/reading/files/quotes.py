"""What the quotes of a CSV file mean. Spark must be told: when it reads across lines, a stray one swallows rows."""

import csv
import re
from collections.abc import Iterable, Iterator
from typing import Literal

from dinflow.core.errors import InputError
from dinflow.jobs.reading.files.text import opened
from dinflow.lake.input_files import SourceFile
from dinflow.settings.data import Table

Quoting = Literal["none", "within lines", "across lines"]


def without_escapes(text: str) -> str:
    """Replace escapes by placeholders, for a reader that knows no backslashes."""
    return re.sub(r'\\["\\]', "__", text)


def escapes_with_backslash(file: SourceFile, table: Table, section: str, separator: str, width: int) -> bool:
    """Decide whether a backslash before a quote escapes it, or ends a field such as a folder's name."""

    def faults(escaped: bool) -> set[int]:
        """Find the lines with a backslash and a quote that are in no whole row."""
        broken, suspects = set[int](), set[int]()

        def noted(stream: Iterable[str]) -> Iterator[str]:
            for number, text in enumerate(stream, 1):
                if '\\"' in text:
                    suspects.add(number)
                yield without_escapes(text) if escaped else text

        with opened(file, table, section, newline="") as stream:
            for row, _ in _records(noted(stream), separator):
                broken |= suspects if len(row) != width else set()
                suspects.clear()
        return broken

    if not (as_doubled := faults(escaped=False)):
        return False
    as_escaped = faults(escaped=True)
    if as_escaped - as_doubled and as_doubled - as_escaped:
        raise InputError(
            f'In {file.location}, \\" is a quote within a field on line {min(as_doubled - as_escaped):,}, but ends '
            f"one on line {min(as_escaped - as_doubled):,}. Set `{section}.quote_escape` to backslash or doubled."
        )
    return as_escaped < as_doubled


def quoting_of(file: SourceFile, table: Table, section: str, separator: str, width: int, escaped: bool) -> Quoting:
    """Decide how far quotes reach. Refuses a file that would lose rows when read across lines."""
    has_breaks, stray, endings, line, quoted = False, 0, set(), 1, 0
    with opened(file, table, section, newline="") as stream:
        for row, lines in _records(map(without_escapes, stream) if escaped else stream, separator):
            # Lines that are each a whole row only seem to be one, as between `"Weird` and `Vinyl 12"`.
            is_one = len(row) == width and any(each.count(separator) != width - 1 for each in lines)
            if len(lines) > 1:
                has_breaks, stray = has_breaks or is_one, stray or (0 if is_one else line)
            endings.add(lines[-1][len(lines[-1].rstrip("\r\n")) :])
            quoted += sum(f'{separator}"' in separator + each for each in lines)
            line += len(lines)
    if not (has_breaks or table.is_wide_text):
        # Many files of tabs quote nothing, so that a title may begin with a quote and never close it.
        return "none" if separator == "\t" and 2 * quoted < line and not escaped else "within lines"
    if stray:
        raise InputError(f"Line {stray:,} of {file.location} opens a quote that is not closed. Close or remove it.")
    if len(endings - {""}) > 1:
        raise InputError(f"The rows of {file.location} end in different kinds of line break. Save it with one kind.")
    return "across lines"


def _records(stream: Iterable[str], separator: str) -> Iterator[tuple[list[str], list[str]]]:
    """Yield each record's fields, or none if its quotes are wrong, and its lines."""
    lines: list[str] = []

    def remembered() -> Iterator[str]:
        for line in stream:
            lines.append(line)
            yield line

    rows = csv.reader(remembered(), delimiter=separator, skipinitialspace=separator != " ", strict=True)
    while True:
        try:
            row = next(rows)
        except csv.Error:
            row = []
        except StopIteration:
            return
        yield row, lines
        lines = []
