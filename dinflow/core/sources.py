"""Find the input files that a path, folder, glob or URI names."""

import glob
import os
import re
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path, PurePosixPath
from typing import Any, Literal

import pyarrow as pa
from pyarrow import fs

from dinflow.core.errors import InputError

Format = Literal["csv", "parquet", "json"]

WILDCARD = re.compile(r"[*?\[]")
TRAILER = re.compile(r"([.-]\d+)*(\.gz|\.bz2)?$")
FORMATS: dict[str, Format] = {
    ".parquet": "parquet",
    ".pq": "parquet",
    ".json": "json",
    ".jsonl": "json",
    ".ndjson": "json",
}
# Markers, notes and files that are still being written.
NOT_DATA = (".tmp", ".part", ".crc", ".done", ".md")


@dataclass(frozen=True)
class SourceFile:
    location: str
    size: int
    modified: int
    """Epoch nanoseconds."""

    @property
    def path(self) -> str:
        """Without a URI's scheme and host."""
        return "/" + self.location.split("/", 3)[3] if "://" in self.location else self.location

    @property
    def suffix(self) -> str:
        """The suffix that tells the format: `.csv` for `log.csv.gz`, and for the rotated `log.csv.2.gz`."""
        return PurePosixPath(TRAILER.sub("", PurePosixPath(self.location.lower()).name)).suffix

    @property
    def format(self) -> Format:
        return FORMATS.get(self.suffix, "csv")


def file_system(location: str) -> tuple[Any, str]:
    if "://" not in location:
        return fs.LocalFileSystem(), str(Path(location).absolute())
    files, path = fs.FileSystem.from_uri(location)
    return files, path


def list_files(location: str, key: str) -> list[SourceFile]:
    """The files at a location, by name. `key` is the setting to blame when there are none."""
    try:
        if location.startswith("file://"):
            location = file_system(location)[1]
        found = _remote(location) if "://" in location else _local(location)
    except (OSError, pa.ArrowException) as error:
        raise InputError(f"Cannot list {location}: {error}. Mend `{key}`, or the access to it.") from error
    if not found:
        raise InputError(f"No file is at {location}. Put the data there, or mend `{key}`.")
    return sorted(found, key=lambda file: file.location)


def _is_data(relative: str) -> bool:
    parts = PurePosixPath(relative).parts
    return not any(part.startswith((".", "_")) for part in parts) and not relative.endswith(NOT_DATA)


def _local(location: str) -> list[SourceFile]:
    whole = Path(location)
    if whole.is_file():
        paths = {whole}
    else:
        # The folders above the pattern are taken literally, since a project may live in `runs [old]`.
        base = next(folder for folder in (whole, *whole.parents) if folder.is_dir())
        matches = glob.glob(str(whole.relative_to(base)), root_dir=base, recursive=True)  # noqa: PTH207
        inside = (path for match in matches for path in (base / match, *(base / match).rglob("*")))
        paths = {path for path in inside if path.is_file() and _is_data(str(path.relative_to(base)))}
    # Without `..`, which is how Spark reports a file.
    return [SourceFile(os.path.normpath(path), (stat := path.stat()).st_size, stat.st_mtime_ns) for path in paths]


def _remote(location: str) -> list[SourceFile]:
    wildcard = WILDCARD.search(location)
    base = location[: location.rindex("/", 0, wildcard.start())] if wildcard else location.rstrip("/")
    pattern = location[len(base) + 1 :] or "*"
    files, root = file_system(base)
    entry = files.get_file_info(root)
    if entry.is_file:
        return [SourceFile(base, entry.size, entry.mtime_ns or 0)]
    listing = files.get_file_info(fs.FileSelector(root, allow_not_found=True, recursive=True))
    named = {entry.path[len(root) + 1 :]: entry for entry in listing if entry.is_file}
    return [
        SourceFile(f"{base}/{name}", entry.size, entry.mtime_ns or 0)
        for name, entry in named.items()
        if _is_data(name) and (fnmatchcase(name, pattern) or fnmatchcase(name, f"{pattern}/*"))
    ]
