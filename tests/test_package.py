import tomllib
from pathlib import Path

ROOT = Path(__file__).parents[1]


def test_the_package_list_names_every_package():
    found = set()
    for top in ("dinflow", "dags", "jobs", "training"):
        for marker in (ROOT / top).rglob("__init__.py"):
            name = ".".join(marker.parent.relative_to(ROOT).parts)
            found.add(name if top == "dinflow" else f"dinflow.{name}")
    listed = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["setuptools"]["packages"]
    assert set(listed) == found
