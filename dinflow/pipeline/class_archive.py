"""The JVM's archive of Spark's parsed classes, which spares each start a third of its time."""

import os
import shlex
import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path

from platformdirs import user_cache_path

from dinflow.core.fingerprint import fingerprint

KEPT_ARCHIVES = 2  # about 150 MB each
# The JVM refuses to archive a class path that has a folder of files in it.
FOLDERS_ON_THE_CLASS_PATH = ("SPARK_CONF_DIR", "HADOOP_CONF_DIR", "YARN_CONF_DIR", "SPARK_DIST_CLASSPATH")


def use_option(environment: Mapping[str, str]) -> str:
    """The JVM's option, if there is an archive. A JVM that it does not suit ignores it."""
    archive = _archive(environment)
    return shlex.quote(f"-XX:SharedArchiveFile={archive}") if archive.exists() else ""


@contextmanager
def making_option(environment: Mapping[str, str]) -> Iterator[str]:
    """The option that makes a missing archive as the JVM ends. It is kept if the block ends without an error."""
    archive = _archive(environment)
    with suppress(OSError):
        archive.parent.mkdir(parents=True, exist_ok=True)
    own_conf = (Path(environment["SPARK_HOME"]) / "conf").exists() or any(
        map(environment.get, FOLDERS_ON_THE_CLASS_PATH)
    )
    if archive.exists() or own_conf or not os.access(archive.parent, os.W_OK):
        yield ""
        return
    draft = archive.with_suffix(f".{os.getpid()}")
    try:
        yield shlex.quote(f"-XX:ArchiveClassesAtExit={draft}")
        with suppress(OSError):
            draft.replace(archive)
            for old in sorted(archive.parent.iterdir(), key=lambda file: file.stat().st_mtime)[:-KEPT_ARCHIVES]:
                old.unlink()
    finally:
        draft.unlink(missing_ok=True)


def _archive(environment: Mapping[str, str]) -> Path:
    """One for each installation of Spark and Java, whatever the project."""
    java_home = environment.get("JAVA_HOME")
    java = Path(java_home, "bin", "java") if java_home else Path(shutil.which("java") or ".")
    parts = (path.resolve() for path in (java, Path(environment["SPARK_HOME"], "jars")) if path.exists())
    return user_cache_path("dinflow") / "spark" / f"{fingerprint([(path, path.stat().st_ctime) for path in parts])}.jsa"
