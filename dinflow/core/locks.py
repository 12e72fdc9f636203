"""Locks that end with the process that holds them."""

from filelock import BaseFileLock, FileLock

from dinflow.core.settings import Settings


def lock(settings: Settings, purpose: str) -> BaseFileLock:
    folder = settings.home / "locks"
    folder.mkdir(parents=True, exist_ok=True)
    return FileLock(folder / f"{purpose}.lock")
