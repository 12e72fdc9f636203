"""The lake's storage, at a path or a URI."""

import json
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from uuid import uuid4

import pyarrow as pa
import pyarrow.parquet as pq
from pyarrow import fs

from dinflow.core.errors import InputError
from dinflow.core.manifest import FORMAT, Manifest
from dinflow.core.settings import Settings
from dinflow.core.sources import file_system

MANIFEST = "manifest.json"
TABLES = ("events", "rejects", "samples", "tails", "transitions", "items", "users")
# A training that pinned an older manifest may still be reading a folder that has been replaced.
GRACE_SECONDS = 2 * 86_400


class Lake:
    def __init__(self, location: str) -> None:
        self.location = location
        self._files, self._root = file_system(location)

    @classmethod
    def of(cls, settings: Settings) -> "Lake":
        return cls(str(settings.home / "lake"))

    def manifest(self) -> Manifest:
        """The current manifest. A reader takes it once, so that a build beside it changes nothing."""
        try:
            with self._files.open_input_stream(f"{self._root}/{MANIFEST}") as stream:
                document = json.loads(stream.read())
        except FileNotFoundError:
            return Manifest()
        if document["format"] > FORMAT:
            raise InputError(
                f"The lake at {self.location} has format {document['format']}, "
                f"and this dinflow reads up to {FORMAT}. Upgrade dinflow."
            )
        return Manifest.model_validate(document)

    def commit(self, manifest: Manifest) -> None:
        """Make a build visible, all at once."""
        draft = f"{self._root}/.{uuid4().hex}.json"
        self._files.create_dir(self._root)
        with self._files.open_output_stream(draft) as stream:
            stream.write(manifest.model_dump_json().encode())
        self._files.move(draft, f"{self._root}/{MANIFEST}")

    def new_folder(self, table: str) -> str:
        return f"{table}/{uuid4().hex[:12]}"

    def uri(self, folder: str) -> str:
        return f"{self.location}/{folder}"

    def publish(self, manifest: Manifest) -> None:
        """Commit, then delete what nobody can be reading. Only for the holder of the lake's lock."""
        before, now = self.manifest(), time.time()
        retired = {folder: since for folder, since in before.retired.items() if now - since < GRACE_SECONDS}
        retired |= dict.fromkeys(before.folders() - manifest.folders(), now)
        self.commit(manifest.model_copy(update={"retired": retired}))
        wanted = manifest.folders() | set(retired)
        parents = {folder.rpartition("/")[0] for folder in wanted if "/" in folder}
        for parent in sorted(parents | set(TABLES)):
            for entry in self._files.get_file_info(fs.FileSelector(f"{self._root}/{parent}", allow_not_found=True)):
                if entry.type == fs.FileType.Directory and f"{parent}/{entry.base_name}" not in wanted | parents:
                    self._files.delete_dir(entry.path)

    def batches(self, folder: str, columns: list[str] | None = None, rows: int = 2048) -> Iterator[pa.RecordBatch]:
        """Stream a folder of Parquet. `columns` may name nested leaves, as Parquet spells them."""
        listing = self._files.get_file_info(fs.FileSelector(f"{self._root}/{folder}"))
        for path in sorted(entry.path for entry in listing if entry.extension == "parquet"):
            with pq.ParquetFile(path, filesystem=self._files, pre_buffer=False, buffer_size=1 << 20) as file:
                yield from file.iter_batches(rows, columns=columns)

    def table(self, folder: str, where: object = None) -> pa.Table:
        return pq.read_table(f"{self._root}/{folder}", filesystem=self._files, filters=where)

    def schema(self, folder: str) -> pa.Schema:
        return pq.ParquetDataset(f"{self._root}/{folder}", filesystem=self._files).schema

    @contextmanager
    def borrowed(self, file: Path) -> Iterator[str]:
        """The URI of a passing copy of a local file, for Spark's workers to read."""
        folder = self.new_folder("exports")
        self._files.create_dir(f"{self._root}/{folder}")
        try:
            fs.copy_files(str(file), f"{self._root}/{folder}/copy.parquet", destination_filesystem=self._files)
            yield self.uri(folder)
        finally:
            self.discard(folder)

    def discard(self, folder: str) -> None:
        """Delete a folder that no manifest names."""
        if self._files.get_file_info(f"{self._root}/{folder}").type == fs.FileType.Directory:
            self._files.delete_dir(f"{self._root}/{folder}")
