"""Each example's settings, on the real log that they are for."""

import os
import shutil
from pathlib import Path

import pytest

from dinflow.core.settings import load_settings
from tests.pipeline.project import report

EXAMPLES = sorted((Path(__file__).parents[2] / "examples").glob("*.yaml"))


@pytest.mark.parametrize("example", EXAMPLES, ids=lambda path: path.stem)
def test_it_reads_from_the_folder_it_tells_users_to_fill(example):
    assert Path(load_settings(example).events.path).is_relative_to(example.parent / "data" / example.stem)


@pytest.mark.slow
@pytest.mark.parametrize("example", EXAMPLES, ids=lambda path: path.stem)
def test_a_run_ends_with_a_champion(example, tmp_path):
    data = Path(os.environ.get("DINFLOW_DATA", tmp_path)).resolve()
    if not (data / example.stem).is_dir():
        pytest.skip(f"DINFLOW_DATA does not hold {example.stem}")
    (tmp_path / "data").symlink_to(data)
    outcome = report(shutil.copy(example, tmp_path), "run")
    assert outcome["days"][0]["decision"]["action"] == "promoted"
    assert outcome["champion"]["auc"] > 0.55
