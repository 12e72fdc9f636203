"""The files that the ingest reads: the site's events and clicks, and the service's log."""

import os
from fnmatch import fnmatchcase

from dinflow.jobs.plan.source_names import source_location
from dinflow.lake.input_files import NoFiles, SourceFile, list_files
from dinflow.lake.manifest import Origin
from dinflow.lake.storage import Lake
from dinflow.settings import Settings
from dinflow.settings.data import Table

Files = dict[SourceFile, Origin]


def input_files(settings: Settings) -> Files:
    files: Files = dict.fromkeys(_files_of(settings.events, "events", settings), "events")
    if settings.clicks:
        # Where one pattern covers both tables, the clicks' is the narrower.
        files |= dict.fromkeys(_files_of(settings.clicks, "clicks", settings), "clicks")
    if any(settings.feedback_folder.glob("*.jsonl")):
        files |= dict.fromkeys(list_files(str(settings.feedback_folder / "*.jsonl"), "home"), "feedback")
    return files


def _files_of(table: Table, section: str, settings: Settings) -> list[SourceFile]:
    """List a table's files. Only a path that the lake has read from before may be empty."""
    try:
        return list_files(table.path, f"{section}.path", table.format)
    except NoFiles:
        path = table.path.rstrip("/") if "://" in table.path else os.path.normpath(table.path)
        read = (source_location(name, settings) for name in Lake.of(settings).manifest().sources)
        if any(f"{each}/".startswith(f"{path}/") or fnmatchcase(f"{each}/", f"{path}/*") for each in read):
            return []
        raise
