"""The files that the ingest reads: the site's events and clicks, and the service's log."""

from dinflow.core.manifest import Origin
from dinflow.core.settings import Settings
from dinflow.core.sources import SourceFile, list_files

Files = dict[SourceFile, Origin]


def input_files(settings: Settings) -> Files:
    files: Files = dict.fromkeys(list_files(settings.events.path, "events.path"), "events")
    if settings.clicks:
        # Where one pattern covers both tables, the clicks' is the narrower.
        files |= dict.fromkeys(list_files(settings.clicks.path, "clicks.path"), "clicks")
    if any(settings.feedback_folder.glob("*.jsonl")):
        files |= dict.fromkeys(list_files(str(settings.feedback_folder / "*.jsonl"), "home"), "feedback")
    return files
