"""The manual against the code."""

import re
from pathlib import Path
from typing import get_args

from pydantic import BaseModel
from pydantic_core import to_jsonable_python
from ruamel.yaml import YAML

from dinflow.settings import Settings

ROOT = Path(__file__).parents[1]
PAGES = [*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")]


def defaults(section, prefix=""):
    found = {}
    for key, field in section.model_fields.items():
        kind = field.annotation if field.default is not None else get_args(field.annotation)[0]
        if isinstance(kind, type) and issubclass(kind, BaseModel):
            found |= defaults(kind, f"{prefix}{key}.")
        else:
            found[prefix + key] = "required" if field.is_required() else to_jsonable_python(field.default)
    return found


def test_every_setting_is_listed_with_its_default():
    listed = {}
    for heading, rows in re.findall(r"^\| key(.*?)\|.*\n((?:\|.*\n)+)", (ROOT / "docs/settings.md").read_text(), re.M):
        for prefix in [f"{section}." for section in re.findall(r"`(.+?)`", heading)] or [""]:
            for key, value in re.findall(r"^\| `(\w+)` \| (.+?) \|", rows, re.M):
                listed[prefix + key] = YAML(typ="safe").load(value)
    assert listed == defaults(Settings)


def test_links_lead_to_a_file_and_a_heading():
    links = [(page, *link) for page in PAGES for link in re.findall(r"\]\(([^#:)]*)#?([^:)]*)\)", page.read_text())]
    assert len(links) > 30
    for page, path, anchor in links:
        target = page.parent / path if path else page
        assert target.exists(), (page.name, path)
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text().lower(), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", each).replace(" ", "-") for each in headings], (page.name, anchor)
