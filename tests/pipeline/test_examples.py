"""Each example's settings, on the real log that they are for."""

import os
from pathlib import Path

import pytest

from dinflow.lake.storage import Lake
from dinflow.pipeline.bad_days import bad_days, daily_figures
from dinflow.settings import load_settings
from tests.machine import lacking
from tests.pipeline.project import report

EXAMPLES = sorted((Path(__file__).parents[2] / "examples").glob("*.yaml"))
MADE_UP_ROWS_ONLY = {"amazon-reviews", "mind", "ml-100k", "ml-1m", "taobao"}  # in jobs/test_reshaped_examples.py
LONG = {"amazon-beauty", "globo-news"}
# A ninth of MovieTweetings' usual ratings were collected on that day, and Globo's log ends in the night of the other.
ODD_DAYS = {"movietweetings-100k": ["2013-06-12"], "globo-news": ["2017-10-17"]}


@pytest.mark.parametrize("example", EXAMPLES, ids=lambda path: path.stem)
def test_it_reads_from_the_folder_it_tells_users_to_fill(example):
    assert Path(load_settings(example).events.path).is_relative_to(example.parent / "data" / example.stem)


def test_the_examples_are_found():
    assert {path.stem for path in EXAMPLES} > MADE_UP_ROWS_ONLY | ODD_DAYS.keys()


@pytest.mark.slow
@pytest.mark.parametrize(
    "example",
    [
        pytest.param(path, id=path.stem, marks=[pytest.mark.long] if path.stem in LONG else [])
        for path in EXAMPLES
        if path.stem not in MADE_UP_ROWS_ONLY
    ],
)
def test_a_run_ends_with_a_champion_and_no_ordinary_day_seems_bad(example, tmp_path, monkeypatch):
    if not os.environ.get("DINFLOW_DATA"):
        pytest.skip("DINFLOW_DATA is not set")
    data = Path(os.environ["DINFLOW_DATA"]).resolve()
    if not (data / example.stem).is_dir():
        lacking(f"{example.stem} in DINFLOW_DATA")
    (tmp_path / "data").symlink_to(data)
    config = tmp_path / example.name
    config.write_text(example.read_text() + "models: [din]\n")
    monkeypatch.setenv("DINFLOW__TRAINING__MAX_EPOCHS", "1")
    outcome = report(config, "run")
    assert outcome["days"][0]["decision"]["action"] == "promoted"
    assert outcome["champion"]["auc"] > 0.55
    days = daily_figures(Lake.of(load_settings(config)).manifest())
    assert len(days) > 10
    assert [*map(str, bad_days(days, lambda _: False, lambda _: 1))] == ODD_DAYS.get(example.stem, [])
