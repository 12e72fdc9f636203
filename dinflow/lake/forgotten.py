"""The users who are kept out of the lake, as hashes of their ids.

The lists lie beside the lake and under `home`, so that they outlive a lake that is deleted or set to another place.
"""

import hashlib
from collections.abc import Iterable
from uuid import uuid4

import pyarrow as pa
import pyarrow.parquet as pq
from pyarrow import fs

from dinflow.core.fingerprint import fingerprint
from dinflow.lake.input_files import file_system
from dinflow.settings import Settings


def user_hash(user: str) -> str:
    """Hash a user id, as Spark's `sha2` does."""
    return hashlib.sha256(user.encode()).hexdigest()


class Forgotten:
    def __init__(self, settings: Settings) -> None:
        self.location = f"{settings.lake_location}-forgotten"
        self.local_folder = settings.home / "lake-forgotten"
        self._places = list(dict.fromkeys([self.location, str(self.local_folder)]))

    def names(self) -> set[str]:
        return {name for place in self._places for name in _names_at(place)}

    def lists(self) -> dict[str, str]:
        """Map each list's name to its Parquet file beside the lake, copying any that only one place has."""
        names = self.names()
        for name in names - set.intersection(*map(_names_at, self._places)):
            self._write(name, self._read(name))
        return {name: f"{self.location}/{name}" for name in sorted(names)}

    def hashes(self, names: Iterable[str]) -> set[str]:
        return {each for name in names for each in self._read(name)["hash"].to_pylist()}

    def add(self, users: Iterable[str]) -> int:
        """Store these users as forgotten, and count the new ones. The caller holds the lake's lock."""
        if new := sorted(set(map(user_hash, users)) - self.hashes(self.names())):
            self._write(f"{fingerprint(new)}.parquet", pa.table({"hash": new}))
        return len(new)

    def _read(self, name: str) -> pa.Table:
        files, root = file_system(next(place for place in self._places if name in _names_at(place)))
        return pq.read_table(f"{root}/{name}", filesystem=files)

    def _write(self, name: str, hashes: pa.Table) -> None:
        for files, root in map(file_system, self._places):
            files.create_dir(root)
            pq.write_table(hashes, draft := f"{root}/.{uuid4().hex}", filesystem=files)
            files.move(draft, f"{root}/{name}")


def _names_at(place: str) -> set[str]:
    files, root = file_system(place)
    listing = files.get_file_info(fs.FileSelector(root, allow_not_found=True))
    return {entry.base_name for entry in listing if entry.extension == "parquet"}
