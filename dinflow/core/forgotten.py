"""The users who are kept out of the lake, as hashes of their ids.

The lists lie beside the lake and not in it, so that they outlive a lake that is deleted and built again.
"""

import hashlib
from collections.abc import Iterable

import pyarrow as pa
import pyarrow.parquet as pq
from pyarrow import fs

from dinflow.core.settings import Settings
from dinflow.core.sources import file_system


def user_hash(user: str) -> str:
    """As Spark's `sha2` gives it."""
    return hashlib.sha256(user.encode()).hexdigest()


class Forgotten:
    def __init__(self, settings: Settings) -> None:
        self._location = f"{settings.lake_location}-forgotten"
        self._files, self._root = file_system(self._location)

    def lists(self) -> list[str]:
        """The location of each, oldest first: Parquet with the column `hash`."""
        return [f"{self._location}/{name}" for name in self._names()]

    def hashes(self) -> set[str]:
        tables = (pq.read_table(f"{self._root}/{name}", filesystem=self._files) for name in self._names())
        return {each for table in tables for each in table["hash"].to_pylist()}

    def add(self, users: Iterable[str]) -> int:
        """Gives how many are new. Only for the holder of the lake's lock."""
        if new := sorted(set(map(user_hash, users)) - self.hashes()):
            self._files.create_dir(self._root)
            pq.write_table(pa.table({"hash": new}), f"{self._root}/.draft", filesystem=self._files)
            self._files.move(f"{self._root}/.draft", f"{self._root}/{len(self._names()) + 1:06}.parquet")
        return len(new)

    def _names(self) -> list[str]:
        listing = self._files.get_file_info(fs.FileSelector(self._root, allow_not_found=True))
        return sorted(entry.base_name for entry in listing if entry.extension == "parquet")
