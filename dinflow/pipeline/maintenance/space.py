"""The disk space that a project takes."""

from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from platformdirs import user_cache_path

from dinflow.registry.relocation import ARTIFACTS, local_path
from dinflow.settings import Settings

FOLDERS = (ARTIFACTS, "compiled", "feedback", "recommendations", "airflow", "logs")


def space_used(settings: Settings) -> dict[str, int]:
    """Measure the bytes of each part. What lies on a server or in an object store is not counted."""
    home, lake = settings.home, local_path(settings.lake_location)
    parts = {"lake": _files(lake)} if lake else {}
    parts |= {name: _files(home / name) for name in FOLDERS}
    parts |= {"mlflow": list(home.glob("mlflow.*")), "shared_cache": _files(user_cache_path("dinflow"))}
    return {name: _bytes(files) for name, files in parts.items()}


def _files(root: Path) -> list[Path]:
    return [folder / name for folder, _, names in root.walk() for name in names]


def _bytes(files: Iterable[Path]) -> int:
    total = 0
    for file in files:
        with suppress(FileNotFoundError):  # a running task has just removed it
            total += file.lstat().st_size
    return total
