"""One pass over a text file, before Spark reads it, for what Spark would silently misread."""

import csv
import io
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import pyarrow as pa

from dinflow.core.errors import InputError
from dinflow.core.settings.data import Table
from dinflow.core.sources import SourceFile, file_system

LONGEST_LINE = 1 << 20  # characters
SURVEYED_CHUNKS = 256  # of that length; the driver must not spend minutes on what a cluster reads in seconds
UNDECODABLE = "\ufffd"
PACKED = (".zip", ".7z", ".rar", ".tar", ".tgz", ".xz", ".xls", ".xlsx")

csv.field_size_limit(LONGEST_LINE)


@dataclass(frozen=True)
class Survey:
    start: str
    """Whole lines, with every kind of line break as `\\n`."""
    unended: list[str]
    """The last lines, if no line break ends the file."""
    has_open_quote: bool


@contextmanager
def opened(file: SourceFile, table: Table, section: str, errors: str = "replace") -> Iterator[io.TextIOWrapper]:
    """By default, undecodable bytes are marked as Spark marks them: in a column that is not used they do no harm."""
    if file.suffix in PACKED:
        raise InputError(f"Cannot read {file.location}. Unpack or convert it to CSV, Parquet or JSON Lines.")
    files, path = file_system(file.location)
    try:
        with io.TextIOWrapper(files.open_input_stream(path), table.encoding, errors) as stream:
            yield stream
    except UnicodeError as error:
        raise wrong_encoding(file.location, table, section) from error
    except (OSError, pa.ArrowException) as error:
        raise InputError(
            f"{file.location} is damaged or cut short ({error}). Replace the file, or remove it."
        ) from error


def survey(file: SourceFile, table: Table, section: str) -> Survey:
    start, newest, rest, has_open_quote = "", "", "", False
    with opened(file, table, section) as stream:
        for _ in range(SURVEYED_CHUNKS):
            if not (chunk := stream.read(LONGEST_LINE)):
                break
            if not newest + rest and "\0" in chunk.lstrip("\n").partition("\n")[0]:
                raise wrong_encoding(file.location, table, section)
            text = rest + chunk
            if len(text.partition("\n")[0]) > LONGEST_LINE:
                raise InputError(
                    f"{file.location} has a line of more than {LONGEST_LINE:,} characters, which is the limit. "
                    "Write one row, or one JSON object, on each line."
                )
            whole, _, rest = text.rpartition("\n")
            start, newest = start or whole, f"{newest[-LONGEST_LINE:]}\n{whole}" if newest else whole
            if '"' in whole and not has_open_quote:
                has_open_quote = any(line.count('"') % 2 for line in whole.split("\n"))
        else:
            rest = ""
    unended = [*newest.rsplit("\n", 1000)[1:], rest] if rest.strip() else []
    return Survey((start if start.strip("\ufeff \n") else rest).lstrip("\ufeff"), unended, has_open_quote)


def has_quoted_line_breaks(file: SourceFile, table: Table, section: str, separator: str, width: int) -> bool:
    """Reading across lines is kept for files that need it: there, one stray quote swallows many rows."""
    found, stray = False, None
    with opened(file, table, section) as stream:
        rows = csv.reader(stream, delimiter=separator, skipinitialspace=separator != " ", strict=True)
        while True:
            line = rows.line_num + 1
            try:
                row = next(rows)
                found |= len(row) == width and rows.line_num > line
            except csv.Error:
                stray = stray or (line if rows.line_num > line + 1 else None)
            except StopIteration:
                break
    if found and stray:
        raise InputError(f"Line {stray:,} of {file.location} opens a quote that is not closed. Close or remove it.")
    return found


def has_plain_quotes(file: SourceFile, table: Table, section: str, width: int) -> bool:
    """Many files of tabs quote nothing, so that a title may begin with a quote and never close it."""
    some_unquoted = False
    with opened(file, table, section) as lines:
        for line in filter(str.strip, lines):
            if line.count("\t") != width - 1:
                return False
            some_unquoted |= '\t"' not in f"\t{line}"
    return some_unquoted


def require_decodable(file: SourceFile, table: Table, section: str) -> None:
    """The mark of undecodable bytes may also have been written into the file by an earlier program."""
    with opened(file, table, section, "strict") as stream:
        while stream.read(LONGEST_LINE):
            pass


def wrong_encoding(location: str, table: Table, section: str) -> InputError:
    return InputError(
        f"{location} is not text in {table.encoding}. "
        f"Set `{section}.encoding` to the file's, such as cp1252, gbk or utf-16."
    )
