"""Find the file that a retraction names among the lake's sources. Needs no Spark."""

from difflib import get_close_matches
from pathlib import Path

from pyarrow import fs

from dinflow.core.errors import InputError
from dinflow.jobs.plan.freshness import reading_stamp
from dinflow.jobs.plan.log_files import input_files
from dinflow.jobs.plan.source_names import following_moves, source_location, source_name
from dinflow.lake.input_files import file_system
from dinflow.lake.manifest import Manifest
from dinflow.settings import Settings


def find_source(settings: Settings, manifest: Manifest, location: str) -> tuple[Manifest, str, bool]:
    """Find a file's source. Returns the manifest with present names, that name, and whether it exists."""
    present = {source_name(file.location, settings) for file in input_files(settings)}
    manifest = following_moves(manifest, present)
    names = {_real(source_location(name, settings)): name for name in manifest.sources}
    name = source_name(location, settings)
    if (name := name if name in manifest.sources else names.get(_real(location), "")) == "":
        close = "".join(f" Did you mean {each}?" for each in get_close_matches(location, names, n=1))
        raise InputError(
            f"The lake has no rows from {location}. Name one file of events or clicks that it read.{close}"
        )
    if manifest.stamps.get("events") != reading_stamp(settings):
        raise InputError(
            "`events`, `clicks` or `timezone` has changed since the lake was built. Undo that, then retract."
        )
    files, path = file_system(location)
    if name not in present and files.get_file_info(path).type != fs.FileType.NotFound:
        raise InputError(f"{location} is no longer among the input, but still holds its rows. Move or delete it first.")
    return manifest, name, name in present


def _real(location: str) -> str:
    return location if "://" in location else str(Path(location).resolve())
