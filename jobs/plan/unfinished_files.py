"""Notice files that are still being written. Such a failure is not bad input: a retry will do."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import date

from dinflow.core.days import DAY_MS
from dinflow.core.errors import DinflowError, InputError
from dinflow.jobs.plan.freshness import unread_files
from dinflow.jobs.plan.log_files import input_files
from dinflow.jobs.plan.source_names import source_name
from dinflow.lake.input_files import SourceFile
from dinflow.lake.manifest import Manifest
from dinflow.settings import Settings


def require_finished_files(settings: Settings, manifest: Manifest, day: date, now: int) -> None:
    """Fail if a file with the day's rows has changed since it was read, unless it is a live log past the day."""
    end = settings.end_of(day)
    for file, origin in unread_files(settings, manifest).items():
        source = manifest.sources.get(source_name(file.location, settings))
        span = source and source.span
        if span and origin != "feedback" and span.first < end and span.last < max(end, now - DAY_MS):
            raise _still_written(file)


@contextmanager
def blaming_unfinished_files(settings: Settings) -> Iterator[None]:
    """Make bad input a failure to retry if a file changed meanwhile: half a file may seem damaged."""
    before = input_files(settings)
    try:
        yield
    except InputError as error:
        locations = {file.location for file, origin in before.items() if origin != "feedback"}
        for file in input_files(settings):
            if file.location in locations and file not in before:
                raise _still_written(file, f" What it held so far gave: {error}") from None
        raise


def _still_written(file: SourceFile, detail: str = "") -> DinflowError:
    return DinflowError(f"{file.location} is still being written. Run again when it is whole.{detail}")
