from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest

from tests.pipeline.project import DAYS, report, write_project

pytestmark = pytest.mark.slow


def test_shuffled_labels_give_chance_and_no_champion(tmp_path):
    def shuffle(log):
        log.events["clicked"] = np.random.default_rng(0).permutation(log.events["clicked"])

    outcome = report(write_project(tmp_path, shuffle), "run")
    (day,) = outcome["days"]
    assert day["versions"][0]["auc"] == pytest.approx(0.5, abs=0.04)
    assert day["decision"]["action"] == "refused"
    assert outcome["champion"] is None


def test_a_backfill_beside_the_daily_run_gives_the_same_samples_and_the_newest_champion(tmp_path):
    raced, calm = write_project(tmp_path / "raced"), write_project(tmp_path / "calm")
    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda day: report(raced, "run", "--day", day), [DAYS[-1], DAYS[-2]]))
    status = report(raced, "status")
    assert sorted(version["day"] for version in status["versions"]) == [str(DAYS[-2]), str(DAYS[-1])]
    assert status["champion"]["day"] == str(DAYS[-1])
    for config in (raced, calm):
        report(config, "export", "samples", "--from", DAYS[0], "--day", DAYS[-1], "--out", config.with_name("out"))
    pd.testing.assert_frame_equal(*(pd.read_parquet(config.with_name("out")) for config in (raced, calm)))
