"""One pass over a text file, before Spark reads it, for what Spark would silently misread."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import pyarrow as pa

from dinflow.core.errors import InputError
from dinflow.lake.file_formats import PACKED
from dinflow.lake.input_files import SourceFile, file_system
from dinflow.settings.data import Table

LONGEST_LINE = 1 << 20  # characters
SURVEYED_CHUNKS = 256  # of that length; the driver must not spend minutes on what a cluster reads in seconds
UNDECODABLE = "\ufffd"


@dataclass(frozen=True)
class TextSurvey:
    start: str
    """Whole lines, with every kind of line break as `\\n`."""
    unended: list[str]
    """The last lines, if no line break ends the file."""
    has_open_quote: bool
    has_backslash_quote: bool


@contextmanager
def opened(file: SourceFile, table: Table, section: str, newline: str | None = None) -> Iterator[io.TextIOWrapper]:
    if file.suffix in PACKED:
        raise InputError(f"Cannot read {file.location}. Unpack or convert it to CSV, Parquet or JSON Lines.")
    files, path = file_system(file.location)
    try:
        with io.TextIOWrapper(files.open_input_stream(path), table.encoding, newline=newline) as stream:
            yield stream
    except UnicodeError as error:
        near = error.object[max(error.start - 20, 0) : error.end + 10] if isinstance(error, UnicodeDecodeError) else b""
        raise InputError(f"{_wrong_encoding(file, table, section)} Or mend the file near {near!r}.") from error
    except (OSError, pa.ArrowException) as error:
        raise InputError(
            f"{file.location} is damaged or cut short ({error}). Replace the file, or remove it."
        ) from error


def survey(file: SourceFile, table: Table, section: str) -> TextSurvey:
    start, newest, rest, has_open_quote, has_backslash_quote = "", "", "", False, False
    with opened(file, table, section) as stream:
        for _ in range(SURVEYED_CHUNKS):
            if not (chunk := stream.read(LONGEST_LINE)):
                break
            if not newest + rest and "\0" in chunk.lstrip("\n").partition("\n")[0]:
                raise InputError(_wrong_encoding(file, table, section))
            text = rest + chunk
            if len(text.partition("\n")[0]) > LONGEST_LINE:
                raise InputError(
                    f"{file.location} has a line of more than {LONGEST_LINE:,} characters, which is the limit. "
                    "Write one row, or one JSON object, on each line."
                )
            whole, _, rest = text.rpartition("\n")
            start, newest = start or whole, f"{newest[-LONGEST_LINE:]}\n{whole}" if newest else whole
            has_backslash_quote = has_backslash_quote or '\\"' in text
            if '"' in whole and not has_open_quote:
                has_open_quote = any(line.count('"') % 2 for line in whole.split("\n"))
        else:
            rest = ""
    unended = [*newest.rsplit("\n", 1000)[1:], rest] if rest.strip() else []
    start = (start if start.strip("\ufeff \n") else rest).lstrip("\ufeff")
    return TextSurvey(start, unended, has_open_quote, has_backslash_quote)


def require_decodable(file: SourceFile, table: Table, section: str) -> None:
    """Decode the whole file, to tell bad bytes from a replacement mark that an earlier program wrote."""
    if file.read_as(table.format) == "parquet":
        return
    with opened(file, table, section) as stream:
        while stream.read(LONGEST_LINE):
            pass


def _wrong_encoding(file: SourceFile, table: Table, section: str) -> str:
    return (
        f"{file.location} is not text in {table.encoding}. "
        f"Set `{section}.encoding` to the file's, such as cp1252, gbk or utf-16."
    )
