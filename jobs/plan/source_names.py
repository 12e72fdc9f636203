"""The names by which the manifest knows input files: relative to `home`, so that a moved project keeps them."""

import os
import re

from dinflow.lake.manifest import Manifest
from dinflow.settings import Settings


def source_name(location: str, settings: Settings) -> str:
    return location if "://" in location else os.path.relpath(location, settings.home)


def source_location(name: str, settings: Settings) -> str:
    return name if "://" in name else os.path.normpath(settings.home / name)


def following_moves(manifest: Manifest, present: set[str]) -> Manifest:
    """Rename sources outside the project whose relative names changed because the project moved."""
    gone = _outside(manifest.sources.keys() - present)
    sources = dict(manifest.sources)
    for base_name, arrived in _outside(present - manifest.sources.keys()).items():
        for name, path in arrived.items():
            same = [old for old, was in gone.get(base_name, {}).items() if path.endswith(was) or was.endswith(path)]
            if len(same) == 1 and same[0] in sources:
                sources[name] = sources.pop(same[0])
    return manifest.model_copy(update={"sources": sources})


def _outside(names: set[str]) -> dict[str, dict[str, str]]:
    """Group the names that lead above the project by base name, each with the path that it takes down."""
    found: dict[str, dict[str, str]] = {}
    for name in sorted(names):
        if down := re.fullmatch(r"\.\.(?:/\.\.)+(/.+)", name):
            found.setdefault(name.rpartition("/")[2], {})[name] = down[1]
    return found
