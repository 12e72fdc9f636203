"""Whether a day's data has all arrived."""

from datetime import date, datetime, timedelta

from dinflow.core.days import day_end
from dinflow.core.errors import InputError
from dinflow.settings import Settings


def has_arrived(settings: Settings, day: date, now: datetime) -> bool:
    """True once the day is over and either its marker exists or the lateness has passed."""
    end = day_end(day, settings.timezone) / 1000
    lateness = timedelta(seconds=now.timestamp() - end)
    if lateness >= timedelta(hours=settings.schedule.lateness_hours):
        return True
    marker = settings.schedule.marker
    if marker is None or lateness < timedelta(0):
        return False
    written = _written_at(marker.replace("{day}", day.isoformat()))
    # A marker that all days share may be left over from the day before.
    return written is not None and ("{day}" in marker or written >= end)


def _written_at(location: str) -> float | None:
    from pyarrow import fs

    try:
        files, path = fs.FileSystem.from_uri(location)
    except ValueError as error:
        raise InputError(f"schedule.marker: cannot use {location}: {error}. Write a path or a URI.") from error
    entry = files.get_file_info(path)
    return None if entry.type == fs.FileType.NotFound else (entry.mtime_ns or 0) / 1e9
