"""The JVM's archive of Spark's parsed classes, which spares each start a third of its time."""

import os
import shlex
import shutil
import subprocess
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from platformdirs import user_cache_path

from dinflow.core.fingerprint import fingerprint

KEPT_ARCHIVES = 2  # about 200 MB each
# The JVM refuses to archive a class path that has a folder of files in it.
FOLDERS_ON_THE_CLASS_PATH = ("SPARK_CONF_DIR", "HADOOP_CONF_DIR", "YARN_CONF_DIR", "SPARK_DIST_CLASSPATH")


def use_option(environment: Mapping[str, str]) -> str:
    """The JVM option that loads the class archive, if there is one. Another build of the JVM ignores it."""
    archive = _archive(environment)
    return shlex.quote(f"-XX:SharedArchiveFile={archive}") if archive.exists() else ""


class Draft(NamedTuple):
    option: str = ""
    """Has the JVM write the archive as it ends."""
    keep: Callable[[], None] = lambda: None
    """Only after a clean exit: a JVM crashes on an archive that is cut short."""


@contextmanager
def draft(environment: Mapping[str, str], options: str) -> Iterator[Draft]:
    """Prepare to write a class archive, unless one exists or none can. `options` are the JVM's."""
    archive = _archive(environment)
    with suppress(OSError):
        archive.parent.mkdir(parents=True, exist_ok=True)
    own_conf = Path(environment["SPARK_HOME"], "conf").exists() or any(map(environment.get, FOLDERS_ON_THE_CLASS_PATH))
    if archive.exists() or own_conf or not os.access(archive.parent, os.W_OK) or not _has_base(environment, options):
        yield Draft()
        return
    unfinished = archive.with_suffix(f".{os.getpid()}")

    def keep() -> None:
        with suppress(OSError), unfinished.open("rb") as file:
            os.fsync(file.fileno())
            unfinished.replace(archive)
            for old in sorted(archive.parent.iterdir(), key=lambda each: each.stat().st_mtime)[:-KEPT_ARCHIVES]:
                old.unlink()

    try:
        yield Draft(shlex.quote(f"-XX:ArchiveClassesAtExit={unfinished}"), keep)
    finally:
        unfinished.unlink(missing_ok=True)


def _has_base(environment: Mapping[str, str], options: str) -> bool:
    """Whether the JVM loads its own base archive. Without one, it refuses to start when it is asked to write ours."""
    line = [str(_java(environment)), *shlex.split(options), "-version"]
    return b"sharing" in subprocess.run(line, env=environment, capture_output=True, check=False).stderr


def _java(environment: Mapping[str, str]) -> Path:
    java_home = environment.get("JAVA_HOME")
    return Path(java_home, "bin", "java") if java_home else Path(shutil.which("java") or ".")


def _archive(environment: Mapping[str, str]) -> Path:
    """The archive's path: one for each installation of Spark and Java, whatever the project."""
    parts = (path.resolve() for path in (_java(environment), Path(environment["SPARK_HOME"], "jars")) if path.exists())
    return user_cache_path("dinflow") / "spark" / f"{fingerprint([(path, path.stat().st_ctime) for path in parts])}.jsa"
