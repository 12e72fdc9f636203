"""The manual's recipe for a new model, followed in a copy of the source."""

import re
import shutil
from pathlib import Path

import pytest

from tests.cli.test_app import python
from tests.training.toy_lake import DAY, toy_project

ROOT = Path(__file__).parents[3]
SCRIPT = f"""
import datetime, sys
from dinflow.pipeline.gate import gate, report_of
from dinflow.pipeline.train import train
from dinflow.settings import Settings

settings, day = Settings.model_validate_json(sys.argv[1]), datetime.date.fromisoformat("{DAY}")
version, decision = train(settings, day, "mean"), gate(settings, day)
print(version.model, decision.action, bool(report_of(settings, decision)))
"""


@pytest.mark.slow
def test_one_file_and_one_line_give_a_champion(tmp_path):
    copy = shutil.copytree(ROOT / "dinflow", tmp_path / "dinflow")
    recipe = (ROOT / "docs" / "training.md").read_text().partition("## Adding a model")[2]
    model, line = re.findall(r"```python\n(.*?)```", recipe, re.S)[:2]
    (copy / "training" / "models" / "mean.py").write_text(model)
    names = copy / "settings" / "learning.py"
    names.write_text(re.sub(r"(?m)^ModelName = .*\n", line, names.read_text()))
    settings = toy_project(tmp_path, learning_rate=0.01).model_copy(update={"models": ["mean"]})
    result = python("-c", SCRIPT, settings.model_dump_json(), cwd=tmp_path, MLFLOW_TRACKING_URI="")
    assert result.stdout.split()[-3:] == ["mean", "promoted", "True"], result.stderr
