"""Point the locations that MLflow has recorded, which are absolute, at a home that was copied or moved."""

import logging
import shutil
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import unquote, urlsplit

if TYPE_CHECKING:
    from sqlalchemy import Connection

ARTIFACTS = "artifacts"
# MLflow has no call that changes a location. These columns name folders of files, and those below only repeat them.
FOLDERS = [("runs", "artifact_uri"), ("logged_models", "artifact_location"), ("model_versions", "storage_location")]
MENTIONS = [("experiments", "artifact_location"), ("model_versions", "source"), ("logged_model_tags", "tag_value")]
MENTIONS += [("tags", "value"), ("model_version_tags", "value")]

log = logging.getLogger(__name__)


def artifacts_folder(home: Path) -> Path:
    """The home's folder of artifacts, with links resolved."""
    return home.resolve() / ARTIFACTS


def local_path(location: str) -> Path | None:
    if location.startswith("file:"):
        return Path(unquote(urlsplit(location).path, errors="surrogateescape"))
    return Path(location) if location.startswith("/") else None


def other_home(path: Path, home: Path) -> Path | None:
    """The home among whose artifacts the path lies, unless it is this one."""
    homes = (each.parent for each in (path, *path.parents) if each.name == ARTIFACTS)
    owner = next((each for each in homes if (each / "locks").is_dir()), None)
    return owner if owner and not owner.samefile(home) else None


def adopt_own_store(connection: Connection, home: Path) -> None:
    """Relocate every project of the store that lies in the home, and so was copied or moved with it."""
    from sqlalchemy import text

    root = artifacts_folder(home)
    projects = {name.rpartition("-")[0] for name in connection.scalars(text("select name from registered_models"))}
    experiments = connection.execute(text("select experiment_id, name, artifact_location from experiments")).all()
    for number, name, location in experiments:
        if (old := local_path(location or "")) in (None, root):
            continue
        if number == 0:
            # MLflow's own, which it put in what was then the working directory.
            change = text("update experiments set artifact_location = :root where experiment_id = 0")
            connection.execute(change, {"root": root.as_uri()})
            connection.commit()
        elif old and old.name == ARTIFACTS and (name in projects or name.endswith("-simulation")):
            relocate(connection, old, home)


def relocate(connection: Connection, old: Path, home: Path) -> None:
    """Point the store's locations from the folder `old`, which is only read, at this home. All or nothing."""
    from sqlalchemy import text

    root = artifacts_folder(home)
    if root.is_symlink() and root.resolve() == old.resolve() and other_home(old, home):
        root.unlink()  # a copied link: both homes would write to one folder, and delete from it
    found = {place: _recorded_under(connection, *place, old) for place in FOLDERS + MENTIONS}
    for folder in {part for place in FOLDERS for part in found[place].values()}:
        _copy_missing(old / folder, root / folder)
    for (table, column), parts in found.items():
        for location, part in parts.items():
            change = text(f"update {table} set {column} = :new where {column} = :old")
            connection.execute(change, {"new": (root / part).as_uri(), "old": location})
    connection.commit()
    if lost := sum(not (root / part).exists() for part in found["model_versions", "storage_location"].values()):
        log.warning("Versions whose files are neither in %s nor in %s: %d.", root, old, lost)


def _recorded_under(connection: Connection, table: str, column: str, folder: Path) -> dict[str, Path]:
    """Each location in the folder, with its path from there."""
    from sqlalchemy import text

    query = text(f"select {column} from {table} where {column} like 'file:%' or {column} like '/%'")
    paths = {location: local_path(location) for location in connection.scalars(query)}
    return {
        location: path.relative_to(folder) for location, path in paths.items() if path and path.is_relative_to(folder)
    }


def _copy_missing(source: Path, target: Path) -> None:
    """Copy the files that the target lacks: a copy that was not yet relocated wrote to the original."""
    for folder, _, names in source.walk():
        for name in names:
            if not (wanted := target / folder.relative_to(source) / name).exists():
                wanted.parent.mkdir(parents=True, exist_ok=True)
                Path(shutil.copy2(folder / name, wanted.with_name(f"{name}.unfinished"))).replace(wanted)
