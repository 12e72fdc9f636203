"""Append impressions and clicks to files that the ingest reads.

A request's id says where its impression is on disk. So pending requests take no memory, and outlive a restart.
"""

import os
import re
import secrets
from collections.abc import Callable, Iterator
from contextlib import suppress
from datetime import UTC, datetime
from io import FileIO
from pathlib import Path
from threading import Lock

from pydantic import TypeAdapter, ValidationError

from dinflow.lake.feedback import ClickRecord, Impression

REQUEST_ID = re.compile(r"(\d{8}T\d\d-[0-9a-f]{8})-([0-9a-f]{1,12})-[0-9a-f]{16}")
_LINE: TypeAdapter[Impression | ClickRecord] = TypeAdapter(Impression | ClickRecord)


class FeedbackLog:
    def __init__(self, folder: Path) -> None:
        self._folder, self._lock = folder, Lock()
        self._file: FileIO | None = None
        self._name = ""

    def add_impression(self, time: int, make: Callable[[str], Impression]) -> Impression:
        """Append the impression that `make` builds from a new request id. It survives a crash of the process."""
        with self._lock:
            file = self._open(time)
            impression = make(f"{self._name}-{file.tell():x}-{secrets.token_hex(8)}")
            self._write(file, impression)
        return impression

    def add_clicks(self, clicks: ClickRecord) -> None:
        """Append clicks, and flush them and their impression to disk."""
        with self._lock:
            self._write(self._open(clicks.time), clicks)
            names = {self._name, clicks.request.rsplit("-", 2)[0]}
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

    def since(self, time: int) -> Iterator[Impression | ClickRecord]:
        """Read the records from the start of that time's hour on."""
        for path in sorted(path for path in self._folder.glob("*.jsonl") if path.name >= _hour(time)):
            with path.open("rb") as lines:
                for line in lines:
                    # A line that a crash cut short was never acknowledged.
                    with suppress(ValidationError):
                        yield _LINE.validate_json(line)

    def _open(self, time: int) -> FileIO:
        """Open this process's file for the hour. Hourly files keep the ingest from reading much again."""
        if self._file is None or self._file.closed or not self._name.startswith(_hour(time)):
            if self._file:
                self._file.close()
            self._folder.mkdir(parents=True, exist_ok=True)
            self._name = f"{_hour(time)}-{secrets.token_hex(4)}"
            self._file = FileIO(self._path(self._name), "x")
        return self._file

    def _write(self, file: FileIO, record: Impression | ClickRecord) -> None:
        line = record.model_dump_json(exclude_defaults=True).encode() + b"\n"
        try:
            if file.write(line) != len(line):
                raise OSError("The disk is full.")
        except OSError:
            # The next line must not be joined to half of this one.
            file.close()
            raise

    def _path(self, name: str) -> Path:
        return self._folder / f"{name}.jsonl"


def _hour(time: int) -> str:
    return f"{datetime.fromtimestamp(time // 1000, UTC):%Y%m%dT%H}"
