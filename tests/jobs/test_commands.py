"""Through the command line and a real `spark-submit`."""

import json
import subprocess
import sys

import pyarrow.parquet as pq
import pytest

from tests.jobs.project import Project, in_order
from tests.jobs.reference import LIMITS, ZONE, expected_samples, generated_log

pytestmark = pytest.mark.slow


def dinflow(project, *words):
    line = [sys.executable, "-m", "dinflow", *map(str, words), "--config", str(project.config), "--json"]
    return subprocess.run(line, capture_output=True, text=True, check=False)


def test_export_builds_the_lake_and_writes_the_reference_samples(tmp_path):
    project, log = Project(None, tmp_path, {"label": "click"}, timezone=ZONE, samples=LIMITS), generated_log(seed=3)
    project.write("all.csv", log)
    out = tmp_path / "new folder" / "samples.parquet"
    result = dinflow(project, "export", "samples", "--from", "2024-11-01", "--day", "2024-11-07", "--out", out)
    assert result.returncode == 0, result.stderr
    assert json.loads(result.stdout)["rows"] == len(log)
    assert in_order(pq.read_table(out).to_pylist()) == in_order(expected_samples(log.assign(request=None)))


def test_check_of_bad_input_exits_with_2_and_no_traceback(tmp_path):
    project = Project(None, tmp_path)
    project.write("log.csv", "user,item,when\nu,i,1717243200\n")
    result = dinflow(project, "check")
    assert result.returncode == 2
    assert "`events.time`" in result.stderr
    assert "Traceback" not in result.stderr
