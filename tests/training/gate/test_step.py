"""The gate step on a lake: which version it takes, and what a rerun costs."""

import subprocess
import sys

import pytest

from dinflow.core.errors import DinflowError
from dinflow.pipeline.gate import gate
from dinflow.registry.versions import Registry
from dinflow.training.data.window import DayWindow
from dinflow.training.life_cycle.lineage import work_fingerprint
from tests.registry.store import add_version
from tests.training.toy_lake import DAY, toy_project


@pytest.fixture
def settings(config, tmp_path):
    return toy_project(tmp_path)


def test_the_challenger_is_the_best_by_validation_among_current_versions(settings):
    registry = Registry(settings)
    add_version(registry, DAY.day, "din", fingerprint="stale", validation_auc=0.99)
    with pytest.raises(DinflowError, match=f"dinflow run --day {DAY}"):
        gate(settings, DAY)
    din, dien = (
        add_version(
            registry, DAY.day, model, fingerprint=work_fingerprint(DayWindow(settings, DAY), model), validation_auc=auc
        )
        for model, auc in (("din", 0.7), ("dien", 0.8))
    )
    assert gate(settings, DAY).version == dien.version
    assert gate(settings.model_copy(update={"models": ["din"]}), DAY).version == din.version


@pytest.mark.slow
def test_a_trained_model_is_promoted_and_a_rerun_loads_no_tensorflow(settings):
    script = f"""
import sys
from datetime import date
from dinflow.settings import Settings
from dinflow.pipeline.gate import gate
from dinflow.pipeline.train import train

settings, day = Settings.model_validate_json(sys.argv[1]), date.fromisoformat("{DAY}")
version = train(settings, day, "din")
decision = gate(settings, day)
print(decision.number, decision.action, abs(decision.evidence["auc"] - version.auc) < 1e-4, "tensorflow" in sys.modules)
"""
    command = [sys.executable, "-c", script, settings.model_dump_json()]
    first, again = (subprocess.check_output(command, text=True).splitlines()[-1] for _ in range(2))
    assert (first, again) == ("1 promoted True True", "1 promoted True False")
