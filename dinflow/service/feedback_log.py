"""Append impressions, clicks and posted events to files that the ingest reads.

A request's id says where its impression is on disk. So pending requests take no memory, and outlive a restart.
"""

import os
import re
import secrets
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from io import FileIO
from pathlib import Path
from threading import Lock
from typing import Annotated

from pydantic import Field, TypeAdapter, ValidationError

from dinflow.lake.feedback import ClickRecord, Impression, PostedEvent

REQUEST_ID = re.compile(r"(\d{8}T\d\d-[0-9a-f]{8})-([0-9a-f]{1,12})-[0-9a-f]{16}")
READ_AT_ONCE = 4 << 20  # bytes
Record = Impression | ClickRecord | PostedEvent
_LINE: TypeAdapter[Record] = TypeAdapter(Annotated[Record, Field(union_mode="left_to_right")])


class FeedbackLog:
    def __init__(self, folder: Path) -> None:
        self._folder, self._lock = folder, Lock()
        self._file: FileIO | None = None
        self._name, self._newest = "", list[Path]()

    def add_impression(self, time: int, make: Callable[[str], Impression]) -> Impression:
        """Append the impression that `make` builds from a new request id. It survives a crash of the process."""
        with self._lock:
            file = self._open(time)
            impression = make(f"{self._name}-{file.tell():x}-{secrets.token_hex(8)}")
            self._write(file, [impression])
        return impression

    def add_clicks(self, clicks: ClickRecord) -> None:
        """Append clicks, and flush them and their impression to disk."""
        with self._lock:
            self._write(self._open(clicks.time), [clicks])
            names = {self._name, clicks.request.rsplit("-", 2)[0]}
        self._flush(names)

    def add_events(self, events: list[PostedEvent], now: int) -> None:
        """Append events, and flush them to disk."""
        with self._lock:
            self._write(self._open(now), events)
            names = {self._name}
        self._flush(names)

    def files(self, since: int = 0) -> list[Path]:
        """Every service's files, from the start of that time's hour on, oldest first."""
        first = _hour(since)
        return sorted(path for path in self._folder.glob("*.jsonl") if path.name >= first)

    def own_files(self) -> list[Path]:
        """The file that was last written, and the one before it."""
        return list(self._newest)

    def _flush(self, names: set[str]) -> None:
        for path in (*map(self._path, names), self._folder):
            descriptor = os.open(path, os.O_RDONLY)
            try:
                os.fsync(descriptor)
            finally:
                os.close(descriptor)

    def impression(self, request_id: str) -> Impression | None:
        if not (place := REQUEST_ID.fullmatch(request_id)):
            return None
        with suppress(FileNotFoundError, ValidationError), self._path(place[1]).open("rb") as file:
            file.seek(min(int(place[2], 16), os.fstat(file.fileno()).st_size))
            found = Impression.model_validate_json(file.readline())
            return found if secrets.compare_digest(found.request, request_id) else None
        return None

    def _open(self, time: int) -> FileIO:
        """Open this process's file for the hour. Hourly files keep the ingest from reading much again."""
        if self._file is None or self._file.closed or not self._name.startswith(_hour(time)):
            if self._file:
                self._file.close()
            self._folder.mkdir(parents=True, exist_ok=True)
            self._name = f"{_hour(time)}-{secrets.token_hex(4)}"
            self._file = FileIO(self._path(self._name), "x")
            self._newest = [*self._newest[-1:], self._path(self._name)]
        return self._file

    def _write(self, file: FileIO, records: Sequence[Record]) -> None:
        line = "".join(f"{record.model_dump_json(exclude_defaults=True)}\n" for record in records).encode()
        try:
            if file.write(line) != len(line):
                raise OSError("The disk is full.")
        except OSError:
            # The next line must not be joined to half of this one.
            file.close()
            raise

    def _path(self, name: str) -> Path:
        return self._folder / f"{name}.jsonl"


class LogReader:
    """Follows files as they grow."""

    def __init__(self, offsets: dict[Path, int]) -> None:
        self._offsets = offsets

    def new_records(self, files: Iterable[Path]) -> Iterator[tuple[Path, list[tuple[int, Record]]]]:
        """Yield the records that are new, some at a time, each with the offset at which its line ends."""
        for path in files:
            # Retention may have removed it.
            with suppress(FileNotFoundError):
                while path.stat().st_size > (offset := self._offsets.get(path, 0)):
                    with path.open("rb") as file:
                        file.seek(offset)
                        # A line with no end is being written, or was cut short and never acknowledged.
                        lines = [line for line in file.readlines(READ_AT_ONCE) if line.endswith(b"\n")]
                    if not lines:
                        break
                    records = []
                    for line in lines:
                        offset += len(line)
                        with suppress(ValidationError):
                            records.append((offset, _LINE.validate_json(line)))
                    self._offsets[path] = offset
                    yield path, records


def _hour(time: int) -> str:
    return f"{datetime.fromtimestamp(time // 1000, UTC):%Y%m%dT%H}"
