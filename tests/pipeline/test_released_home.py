"""A home of each released format opens whole: made by that release, on its own Python and libraries."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from dinflow.core.days import day_start
from dinflow.lake.storage import Lake
from dinflow.settings import load_settings
from tests.cli.test_app import python
from tests.machine import TOOLS
from tests.pipeline.project import DAYS, SETTINGS, report, write_project

pytestmark = pytest.mark.slow

ROOT = Path(__file__).parents[2]
RELEASES = [("66feebb", "3.11")]
SCORES = """
import json, sys, mlflow, pandas
mlflow.set_tracking_uri("sqlite:///.dinflow/mlflow.db")
request = {"user_id": "user-0007", "candidates": ["item-0001", "item-0002", "new"], "time": 1741200000000}
request |= {"history_items": ["item-0003"], "history_times": [1741100000000], "history_labels": [1]}
models = (mlflow.pyfunc.load_model(f"models:/shop-{name}") for name in ("ranker/1", "ranker@champion", "drn/1"))
print(json.dumps([list(map(float, model.predict(pandas.DataFrame([request]))["scores"][0])) for model in models]))
"""


def run(*command, cwd=ROOT):
    variables = os.environ | {"PYTHONPATH": "", "PYTHONDONTWRITEBYTECODE": ""}
    done = subprocess.run(list(map(str, command)), cwd=cwd, capture_output=True, text=True, env=variables)
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()


def installed(commit, version):
    """Kept between runs, since installing takes minutes."""
    source = TOOLS.parent / f"release-{commit}"
    programs = source / ".venv" / "bin"
    if not (programs / "dinflow").exists():
        source.mkdir(parents=True, exist_ok=True)
        run("git", "archive", f"--output={source / 'source.tar'}", commit)
        shutil.unpack_archive(source / "source.tar", source)
        run(run(ROOT / "scripts" / "find-python", version), "-m", "venv", source / ".venv")
        for what in (["-r", "requirements.txt"], ["."]):
            run(programs / "pip", "install", "--quiet", "--no-deps", "--no-compile", *what, cwd=source)
    return programs


def events_of(config):
    lake = Lake.of(load_settings(config))
    rows = pd.concat(lake.table(part.folder).to_pandas() for part in lake.manifest().events)
    return sorted(rows.loc[~rows.duplicate, ["time", "user_id", "item_id", "label"]].itertuples(index=False))


@pytest.mark.parametrize(("commit", "version"), RELEASES)
def test_it_opens_elsewhere_without_its_source_files_and_trains_the_next_day(tmp_path, commit, version):
    old, config = installed(commit, version), write_project(tmp_path / "old")
    config.write_text(SETTINGS.replace("events.csv", "'events*.csv'") + "training: {max_epochs: 2}\n")
    log = pd.read_csv(config.with_name("events.csv"))
    is_next = log.time_ms >= day_start(DAYS[5], "UTC")
    log[~is_next].to_csv(config.with_name("events.csv"), index=False)
    run(old / "dinflow", "run", "--from", DAYS[3], "--day", DAYS[4], cwd=config.parent)
    run(old / "dinflow", "drn", "update", "--day", DAYS[4], cwd=config.parent)
    scores = json.loads(run(old / "python", "-c", SCORES, cwd=config.parent))
    before, events = json.loads(run(old / "dinflow", "status", "--json", cwd=config.parent)), events_of(config)

    config.with_name("events.csv").unlink()
    config = config.parent.rename(tmp_path / "moved") / config.name
    status = report(config, "status")
    assert (status["days"], status["promotions"]) == (before["days"], before["promotions"])
    report(config, "build", "--day", DAYS[4])
    assert events_of(config) == events
    scored = python("-c", SCORES, cwd=config.parent)
    assert scored.returncode == 0, scored.stderr
    np.testing.assert_allclose(json.loads(scored.stdout), scores, atol=1e-5)

    log[is_next].to_csv(config.with_name("events-next.csv"), index=False)
    (trained,) = report(config, "run", "--day", DAYS[5])["days"][0]["versions"]
    assert (trained["version"], trained["parent"], trained["auc"] > 0.6) == (3, 2, True)
    assert len(events_of(config)) == len(log)
