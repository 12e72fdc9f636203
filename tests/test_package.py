"""The source's shape, and that all of it is installed."""

import ast
import tomllib
from collections import Counter
from pathlib import Path

from setuptools import find_packages

ROOT = Path(__file__).parents[1]
SOURCES = [path for top in ("dinflow", "dags", "jobs", "training") for path in (ROOT / top).rglob("*.py")]


def test_every_folder_of_source_is_found_as_a_package():
    rule = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["setuptools"]["packages"]["find"]
    found = {ROOT.joinpath(*name.split(".")).resolve() for name in find_packages(ROOT, include=rule["include"])}
    assert found == {path.parent.resolve() for path in SOURCES}


def test_no_folder_has_more_than_15_files():
    folders = {path.parent for path in SOURCES}
    assert [folder for folder in folders if sum(each.is_file() for each in folder.iterdir()) > 15] == []


def test_no_two_classes_have_one_name():
    nodes = (node for path in SOURCES for node in ast.walk(ast.parse(path.read_text())))
    names = Counter(node.name for node in nodes if isinstance(node, ast.ClassDef))
    assert [name for name, count in names.items() if count > 1] == []
