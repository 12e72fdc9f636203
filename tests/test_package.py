"""The source's shape, and that all of it is installed."""

import ast
from collections import Counter
from pathlib import Path

ROOT = Path(__file__).parents[1]
SOURCES = [path for top in ("dinflow", "dags", "jobs", "training") for path in (ROOT / top).rglob("*.py")]


def test_every_folder_of_source_is_a_package_and_so_is_installed():
    assert [folder for folder in {path.parent for path in SOURCES} if not (folder / "__init__.py").exists()] == []


def test_no_folder_has_more_than_15_files():
    folders = {path.parent for path in SOURCES}
    assert [folder for folder in folders if sum(each.is_file() for each in folder.iterdir()) > 15] == []


def test_no_two_classes_have_one_name():
    nodes = (node for path in SOURCES for node in ast.walk(ast.parse(path.read_text())))
    names = Counter(node.name for node in nodes if isinstance(node, ast.ClassDef))
    assert [name for name, count in names.items() if count > 1] == []
