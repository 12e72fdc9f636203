"""Find the input files that a path, folder, glob or URI names."""

import glob
import os
import re
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path, PurePosixPath
from typing import Any

import pyarrow as pa
from pyarrow import fs

from dinflow.core.errors import InputError
from dinflow.lake.file_formats import (
    STATED,
    SUFFIXES,
    TABLE_LOGS,
    Format,
    is_something_else,
    shown_format,
    suffix_of,
    table_among,
)
from dinflow.settings.data import Stated

WILDCARD = re.compile(r"[*?\[]")


class NoFiles(InputError):
    """The location could be listed, and holds nothing."""


@dataclass(frozen=True)
class SourceFile:
    location: str
    size: int
    modified: int
    """Epoch nanoseconds."""

    @property
    def path(self) -> str:
        """The location without a URI's scheme and host."""
        return "/" + self.location.split("/", 3)[3] if "://" in self.location else self.location

    @property
    def suffix(self) -> str:
        return suffix_of(self.location)

    @property
    def format(self) -> Format:
        """The format that the file's name suggests."""
        return SUFFIXES.get(self.suffix, "csv")

    def read_as(self, stated: Stated | None) -> Format:
        """Choose the format: Parquet by its first bytes, else the setting, the suffix, then the first bytes."""
        shown = shown_format(*file_system(self.location))
        if shown == "parquet":
            return shown
        return STATED.get(stated) or SUFFIXES.get(self.suffix) or shown or "csv"


def file_system(location: str) -> tuple[Any, str]:
    if "://" not in location:
        return fs.LocalFileSystem(), str(Path(location).absolute())
    files, path = fs.FileSystem.from_uri(location)
    return files, path


def list_files(
    location: str, key: str, stated: Stated | None = None, skipped: list[str] | None = None
) -> list[SourceFile]:
    """The files at a location, by name. `key` is the setting to blame when there are none.

    `skipped` gets a folder's files that are plainly not of the table, whose `format` is `stated`.
    """
    if stated == "delta":
        raise _unread_table(location, "Delta", key)
    try:
        if location.startswith("file://"):
            location = file_system(location)[1]
        listed = _remote(location) if "://" in location else _local(location)
        found = {path: file for path, file in listed.found.items() if listed.is_taken(path, stated)}
        _refuse_tables(listed, found, key)
    except (OSError, pa.ArrowException) as error:
        raise InputError(f"Cannot list {location}: {error}. Mend `{key}`, or the access to it.") from error
    others = sorted(file.location for path, file in listed.found.items() if path not in found)
    if not found and others and stated:
        raise InputError(f"No file at {location} is {stated}, as {others[0]} is not. Mend `{key}`, or its `format`.")
    if not found:
        raise NoFiles(f"No file is at {location}. Put the data there, or mend `{key}`.")
    if skipped is not None:
        skipped += others
    return sorted(found.values(), key=lambda file: file.location)


@dataclass(frozen=True)
class Listing:
    files: Any
    found: dict[str, SourceFile]
    """By their paths in that file system."""
    is_one_file: bool
    plain_folders: frozenset[str] = frozenset()
    """Those that are known to hold no table's log. Asking a remote store about each would take minutes."""

    def is_taken(self, path: str, stated: Stated | None) -> bool:
        return self.is_one_file or not is_something_else(self.files, path, stated)


def _refuse_tables(listed: Listing, found: dict[str, SourceFile], key: str) -> None:
    """Refuse Delta, Hudi and Iceberg folders: their files still hold deleted and replaced rows."""
    paths = [path for path, file in found.items() if SUFFIXES.get(file.suffix, "parquet") == "parquet"]
    own = {str(PurePosixPath(path).parent) for path in paths}
    if isinstance(listed.files, fs.LocalFileSystem):
        own = set(map(os.path.realpath, own))
    folders = own | {str(above) for folder in own for above in PurePosixPath(folder).parents}
    if table := table_among(listed.files, folders - listed.plain_folders - {"."}):
        raise _unread_table(*table, key)


def _unread_table(location: str, kind: str, key: str) -> InputError:
    return InputError(
        f"{location} is a table in {kind} format, which dinflow cannot read yet: as plain Parquet, its deleted rows "
        f"would count. Export it to Parquet files in another folder, and name that in `{key}`."
    )


def _is_hidden(relative: str) -> bool:
    return any(part.startswith((".", "_")) for part in PurePosixPath(relative).parts)


def _local(location: str) -> Listing:
    whole = Path(location)
    if whole.is_file():
        paths = {whole}
    else:
        # The folders above the pattern are taken literally, since a project may live in `runs [old]`.
        base = next(folder for folder in (whole, *whole.parents) if folder.is_dir())
        matches = glob.glob(str(whole.relative_to(base)), root_dir=base, recursive=True)  # noqa: PTH207
        inside = (path for match in matches for path in (base / match, *(base / match).rglob("*")))
        paths = {path for path in inside if path.is_file() and not _is_hidden(str(path.relative_to(base)))}
    # Without `..`, which is how Spark reports a file.
    found = (SourceFile(os.path.normpath(path), (stat := path.stat()).st_size, stat.st_mtime_ns) for path in paths)
    return Listing(fs.LocalFileSystem(), {file.location: file for file in found}, whole.is_file())


def _remote(location: str) -> Listing:
    wildcard = WILDCARD.search(location)
    base = location[: location.rindex("/", 0, wildcard.start())] if wildcard else location.rstrip("/")
    pattern = location[len(base) + 1 :] or "*"
    files, root = file_system(base)
    entry = files.get_file_info(root)
    if entry.is_file:
        return Listing(files, {root: SourceFile(base, entry.size, entry.mtime_ns or 0)}, True)
    listing = files.get_file_info(fs.FileSelector(root, allow_not_found=True, recursive=True))
    named = {entry.path[len(root) + 1 :]: entry for entry in listing if entry.is_file}
    found = {
        entry.path: SourceFile(f"{base}/{name}", entry.size, entry.mtime_ns or 0)
        for name, entry in named.items()
        if not _is_hidden(name) and (fnmatchcase(name, pattern) or fnmatchcase(name, f"{pattern}/*"))
    }
    folders = {PurePosixPath(root, above) for name in named for above in PurePosixPath(name).parents}
    plain = folders - {folder.parent for folder in folders if folder.name in TABLE_LOGS}
    return Listing(files, found, False, frozenset(map(str, plain)))
