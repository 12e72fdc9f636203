import shutil

import pytest

from dinflow.core import java
from dinflow.core.errors import DinflowError
from dinflow.pipeline.spark import class_archive


def write_program(path, script):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"#!/bin/sh\n{script}\n")
    path.chmod(0o755)


def write_java(home, version):
    write_program(home / "bin" / "java", f"echo 'openjdk version \"{version}\"' >&2")


@pytest.fixture(autouse=True)
def machine_with_java_8(tmp_path, monkeypatch):
    write_java(tmp_path, "1.8.0_402")
    monkeypatch.setenv("PATH", str(tmp_path / "bin"))
    monkeypatch.delenv("JAVA_HOME", raising=False)
    monkeypatch.setattr(java, "PRIVATE_PREFIX", tmp_path / ".java")
    assert shutil.which("java") == str(tmp_path / "bin" / "java")


def test_an_old_java_gets_the_one_command_to_run(tmp_path):
    write_program(tmp_path / "bin" / "apt-get", "exit 1")
    with pytest.raises(DinflowError, match=r"Java 17 or later.*Run: sudo apt-get install openjdk-25"):
        java.install_java()


def test_the_projects_own_java_is_used_when_the_machines_is_old(tmp_path):
    write_java(tmp_path / ".java/lib/jvm", "17.0.9")
    assert java.java_environment() == {"JAVA_HOME": str(tmp_path / ".java/lib/jvm")}


def test_a_stale_java_home_is_blanked_when_the_path_has_a_recent_java(tmp_path, monkeypatch):
    write_java(tmp_path, "21.0.2")
    assert java.java_environment() == {}
    monkeypatch.setenv("JAVA_HOME", str(tmp_path / "removed"))
    assert java.java_environment() == {"JAVA_HOME": ""}


@pytest.mark.parametrize(("mode", "drafts"), [("mixed mode, sharing", True), ("mixed mode", False)])
def test_a_java_with_no_base_archive_is_not_asked_to_write_one(tmp_path, monkeypatch, mode, drafts):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    write_program(tmp_path / "bin" / "java", f"echo 'OpenJDK 64-Bit Server VM (build 25, {mode})' >&2")
    with class_archive.draft({"SPARK_HOME": str(tmp_path)}, "") as draft:
        assert bool(draft.option) == drafts
