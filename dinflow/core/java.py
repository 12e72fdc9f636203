"""Find the Java that Spark needs. `python -m dinflow.core.java` installs one if there is none."""

import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

from dinflow.core.errors import DinflowError

OLDEST_VERSION = 17  # that Spark accepts
INSTALLED_VERSION = 25
PRIVATE_PREFIX = Path(sys.prefix).parent / ".java"
"""The project's own Java, beside its virtual environment."""

SYSTEM_INSTALLS = {
    "apt-get": "sudo apt-get install openjdk-25-jre-headless",
    "dnf": "sudo dnf install java-25-openjdk-headless",
    "pacman": "sudo pacman -S jre25-openjdk-headless",
    "brew": "brew install --cask temurin@25",
}


def java_environment() -> dict[str, str]:
    """The variables to add to the environment so that Spark starts on a recent enough Java."""
    # Spark reads JAVA_HOME before PATH, so a stale JAVA_HOME has to be replaced, not just passed over.
    named = os.environ.get("JAVA_HOME")
    if named and _is_recent(Path(named) / "bin" / "java"):
        return {}
    if (on_path := shutil.which("java")) and _is_recent(Path(on_path)):
        return {"JAVA_HOME": ""} if named else {}
    private = PRIVATE_PREFIX / "lib" / "jvm"
    if _is_recent(private / "bin" / "java"):
        return {"JAVA_HOME": str(private)}
    raise DinflowError(f"Spark needs Java {OLDEST_VERSION} or later, and none was found. {_mend()}")


def install_java() -> None:
    """Keep the Java that is there, or else install conda-forge's into the project."""
    try:
        java_environment()
    except DinflowError:
        if not (command := _conda_command()):
            raise
        print(f"Installing Java into {PRIVATE_PREFIX}", flush=True)
        subprocess.run(command, check=False)
        java_environment()


def _is_recent(java: Path) -> bool:
    try:
        answer = subprocess.run([java, "-version"], capture_output=True, check=False)
    except OSError:
        return False
    version = re.search(rb'version "(\d+)', answer.stderr)
    return version is not None and int(version[1]) >= OLDEST_VERSION


def _conda_command() -> list[str] | None:
    tool = next(filter(shutil.which, ["micromamba", "mamba", "conda"]), None)
    channel = ["--override-channels", "--channel", "conda-forge"]
    package = f"openjdk={INSTALLED_VERSION}"
    return [tool, "create", "--yes", "--prefix", str(PRIVATE_PREFIX), *channel, package] if tool else None


def _mend() -> str:
    if command := _conda_command():
        return f"Run: {shlex.join(command)}"
    if tool := next(filter(shutil.which, SYSTEM_INSTALLS), None):
        return f"Run: {SYSTEM_INSTALLS[tool]}"
    return "Install one and set JAVA_HOME."


if __name__ == "__main__":
    try:
        install_java()
    except DinflowError as error:
        sys.exit(str(error))
