"""The manual against the code."""

import re
from pathlib import Path

import pytest
from ruamel.yaml import YAML

from dinflow.core.settings.drn import Drn
from dinflow.core.settings.learning import Training
from dinflow.core.settings.operation import Recommend

ROOT = Path(__file__).parents[1]


def listed_in(page):
    table = (ROOT / "docs" / page).read_text().partition("| key under")[2].partition("\n\n")[0]
    return {key: YAML(typ="safe").load(value) for key, value in re.findall(r"^\| `(\w+)` \| (.+?) \|", table, re.M)}


@pytest.mark.parametrize("model", [None, "afm", "din", "dien"])
def test_the_settings_of_training_are_listed_with_their_defaults(model):
    listed, defaults = listed_in(f"models/{model}.md" if model else "training.md"), Training().model_dump()
    assert listed == (defaults[model] if model else {k: v for k, v in defaults.items() if not isinstance(v, dict)})


@pytest.mark.parametrize(("page", "section"), [("drn", Drn), ("serving", Recommend)])
def test_so_are_those_of_drn_and_of_recommendations(page, section):
    assert listed_in(f"{page}.md") == section().model_dump()


def test_links_lead_somewhere():
    pages = [ROOT / "README.md", *ROOT.glob("docs/**/*.md")]
    links = [page.parent / link for page in pages for link in re.findall(r"\]\(([^#:)]+)[#)]", page.read_text())]
    assert links
    assert [link for link in links if not link.exists()] == []
