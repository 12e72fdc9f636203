"""The lake's storage, at a path or a URI."""

import json
from collections.abc import Iterator
from uuid import uuid4

import pyarrow as pa
import pyarrow.parquet as pq
from pyarrow import fs

from dinflow.core.errors import InputError
from dinflow.core.manifest import FORMAT, Manifest
from dinflow.core.settings import Settings

MANIFEST = "manifest.json"


class Lake:
    def __init__(self, location: str) -> None:
        self.location = location
        self._files, self._root = fs.FileSystem.from_uri(location)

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

    def batches(self, folder: str, columns: list[str] | None = None, rows: int = 2048) -> Iterator[pa.RecordBatch]:
        """Stream a folder of Parquet. `columns` may name nested leaves, as Parquet spells them."""
        listing = self._files.get_file_info(fs.FileSelector(f"{self._root}/{folder}"))
        for path in sorted(entry.path for entry in listing if entry.extension == "parquet"):
            with pq.ParquetFile(path, filesystem=self._files, pre_buffer=False, buffer_size=1 << 20) as file:
                yield from file.iter_batches(rows, columns=columns)

    def table(self, folder: str) -> pa.Table:
        return pq.read_table(f"{self._root}/{folder}", filesystem=self._files)
