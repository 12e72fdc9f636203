"""The lake's storage, at a path or a URI."""

import json
import re
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from uuid import uuid4

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.dataset as ds
import pyarrow.parquet as pq
from pyarrow import fs

from dinflow.core.errors import InputError
from dinflow.lake.input_files import file_system
from dinflow.lake.manifest import FORMAT, NEVER, Manifest
from dinflow.settings import Settings

MANIFEST = "manifest.json"
OWN_NAME = re.compile(r"[0-9a-f]{12}|part=\d+")
EXPORTS = "exports"
TABLES = ("events", "rejects", "samples", "tails", "transitions", "items", "users")
# A training that pinned an older manifest may still be reading a folder that has been replaced.
GRACE_SECONDS = 2 * 86_400


class Lake:
    def __init__(self, location: str) -> None:
        self.location = location
        self._files, self._root = file_system(location)

    @classmethod
    def of(cls, settings: Settings) -> Lake:
        return cls(settings.lake_location)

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
        draft = f"{self._root}/.{MANIFEST}.draft"
        self._files.create_dir(self._root)
        with self._files.open_output_stream(draft) as stream:
            stream.write(manifest.model_dump_json().encode())
        self._files.move(draft, f"{self._root}/{MANIFEST}")

    def new_folder(self, table: str) -> str:
        return f"{table}/{uuid4().hex[:12]}"

    def uri(self, folder: str) -> str:
        return f"{self.location}/{folder}"

    def publish(self, manifest: Manifest, grace_seconds: float = GRACE_SECONDS) -> None:
        """Commit a manifest, then delete unused folders. The caller holds the lake's lock."""
        before, now = self.manifest(), time.time()
        replaced = before.retired | dict.fromkeys(before.folders() - manifest.folders(), now)
        retired = {folder: since for folder, since in replaced.items() if now - since < grace_seconds}
        self.commit(manifest.model_copy(update={"retired": retired}))
        self.sweep(grace_seconds)

    def sweep(self, grace_seconds: float = GRACE_SECONDS) -> None:
        """Delete what nobody can be reading, such as a killed job's files. Only for the holder of the lake's lock."""
        manifest = self.manifest()
        wanted = manifest.folders() | set(manifest.retired)
        parents = {folder.rpartition("/")[0] for folder in wanted if "/" in folder}
        for parent in sorted(parents | set(TABLES)):
            for entry in self._own_entries(parent):
                if f"{parent}/{entry.base_name}" not in wanted | parents:
                    self._files.delete_dir(entry.path)
        # Exports are written outside the lock, so only their age tells that they are abandoned.
        for entry in self._own_entries(EXPORTS):
            if not grace_seconds or (entry.mtime_ns and time.time() - entry.mtime_ns / 1e9 > grace_seconds):
                self._files.delete_dir(entry.path)

    def _own_entries(self, parent: str) -> list[fs.FileInfo]:
        """List the folders that dinflow named, since `lake` may also hold a user's own `events` or `users`."""
        entries = self._files.get_file_info(fs.FileSelector(f"{self._root}/{parent}", allow_not_found=True))
        return [each for each in entries if each.type == fs.FileType.Directory and OWN_NAME.fullmatch(each.base_name)]

    def batches(self, folder: str, columns: list[str] | None = None, rows: int = 2048) -> Iterator[pa.RecordBatch]:
        """Stream a folder of Parquet. `columns` may name nested leaves, as Parquet spells them."""
        listing = self._files.get_file_info(fs.FileSelector(f"{self._root}/{folder}"))
        for path in sorted(entry.path for entry in listing if entry.extension == "parquet"):
            with pq.ParquetFile(path, filesystem=self._files, pre_buffer=False, buffer_size=1 << 20) as file:
                yield from file.iter_batches(rows, columns=columns)

    def table(self, folder: str, where: object = None, columns: list[str] | None = None) -> pa.Table:
        return pq.read_table(f"{self._root}/{folder}", filesystem=self._files, filters=where, columns=columns)

    def positives(self, manifest: Manifest, columns: list[str]) -> Iterator[pa.RecordBatch]:
        """Stream the positive events of all days."""
        for folder in manifest.event_folders():
            yield from self._scan(folder, columns, _is_event(manifest) & (pc.field("label") == 1))

    def known_events(self, manifest: Manifest, folder: str) -> Iterator[pa.Table]:
        """Stream a folder's events that are samples, each at the time from which its label is known."""
        wanted, known = _is_event(manifest), pc.field("known")
        if "history_only" in self.schema(folder).names:
            wanted &= ~pc.coalesce(pc.field("history_only"), pa.scalar(False))
        columns = {name: pc.field(name) for name in ("user_id", "item_id", "time", "label")}
        columns["time"] = pc.if_else(pc.coalesce(known < NEVER, pa.scalar(False)), known, columns["time"])
        return (pa.Table.from_batches([batch]) for batch in self._scan(folder, columns, wanted))

    def _scan(self, folder: str, columns: object, wanted: pc.Expression) -> Iterator[pa.RecordBatch]:
        stored = ds.dataset(f"{self._root}/{folder}", filesystem=self._files)
        yield from stored.to_batches(columns=columns, filter=wanted, batch_readahead=2, fragment_readahead=1)

    def schema(self, folder: str) -> pa.Schema:
        return pq.ParquetDataset(f"{self._root}/{folder}", filesystem=self._files).schema

    @contextmanager
    def borrowed(self, file: Path) -> Iterator[str]:
        """Copy a local file into the lake for the length of the block, and yield its URI for Spark's workers."""
        folder = self.new_folder(EXPORTS)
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


def _is_event(manifest: Manifest) -> pc.Expression:
    """The remainder's rows are not marked when their time is excluded later."""
    wanted, time = ~pc.field("duplicate"), pc.field("time")
    for start, until in manifest.excluded:
        wanted &= (time < start) | (time >= until)
    return wanted
