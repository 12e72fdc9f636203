from datetime import date

import numpy as np
import pandas as pd
import pytest

from dinflow.core.days import HOUR_MS
from dinflow.core.errors import InputError
from dinflow.jobs.transitions.cutoff import cutoff_if_fresh
from dinflow.jobs.transitions.job import build_transitions
from dinflow.signals.transitions import AT_FIRST_VISIT, GONE, after_return, faded, link_requests
from dinflow.training.data.gate_rows import gate_rows
from dinflow.training.data.window import ReplayWindow
from tests.jobs.project import Project, in_order
from tests.jobs.reference import DAYS, LIMITS, ZONE, generated_log, midnight, with_requests

CUTOFF = midnight(DAYS[-1]) + 14 * HOUR_MS


def project_of(spark, folder, log, **drn):
    project = Project(spark, folder, {"label": "click", "request": "request"}, timezone=ZONE, samples=LIMITS, drn=drn)
    project.write("log.csv", log)
    return project


def tables(project, cutoff):
    build_transitions(project.spark, project.settings, None, cutoff)
    window = ReplayWindow(project.settings, cutoff)
    return window, window.table("returns").sort_values(["user_id", "time"]), window.table("counts")


def test_each_request_leads_to_the_users_next_one(spark, tmp_path):
    log = generated_log(0)
    project = project_of(spark, tmp_path, log, gone_after_hours=30)
    window, returns, counts = tables(project, CUTOFF)
    log, until = with_requests(log[log.time < CUTOFF]), window.span.end
    assert 0 < until - log.time.max() <= HOUR_MS
    expected = []
    for user, times in log.groupby("user").start:
        times, levels = sorted(set(times)), [AT_FIRST_VISIT]
        for gap in np.diff(times):
            levels.append(after_return(levels[-1], gap))
        gone = times[-1] + 30 * HOUR_MS <= until
        last = faded(levels[-1], 30 * HOUR_MS) if gone else np.nan
        ends = [*[False] * (len(times) - 1), gone]
        expected += zip(
            [user] * len(times), times, levels, [*times[1:], np.nan], ends, [*levels[1:], last], strict=True
        )
    expected = pd.DataFrame(expected, columns=returns.columns)
    pd.testing.assert_frame_equal(returns.reset_index(drop=True), expected, rtol=0, atol=1e-3)
    following, levels = link_requests(returns.user_id.to_numpy(), returns.time.to_numpy(), until, 30 * HOUR_MS)
    assert (following == GONE).tolist() == returns.gone.tolist()
    np.testing.assert_allclose(levels, returns.next_activeness, atol=1e-3)
    assert expected.gone.any()
    assert expected.next_activeness.isna().any()
    by_hour = log.groupby(["item", (log.time - until) // HOUR_MS]).click.agg(["size", "sum"]).reset_index()
    assert sorted(counts.to_numpy().tolist()) == by_hour.to_numpy().tolist()
    # The day that is still going stays out of the samples that the rankers learn from.
    assert project.lake.manifest().built_days() == DAYS[:-1]
    assert cutoff_if_fresh(project.settings, project.lake.manifest(), None, CUTOFF) == CUTOFF


def test_later_events_and_the_order_of_builds_change_nothing(spark, tmp_path):
    log, results = generated_log(1), []
    for name, events in (("then", log[log.time < CUTOFF]), ("later", log)):
        project = project_of(spark, tmp_path / name, events, replay_events=10)
        if name == "later":
            project.build(DAYS[-1])
        window, returns, counts = tables(project, CUTOFF)
        requests = gate_rows(window).requests.astype(str).to_dict("records")
        assert window.span.start > midnight(DAYS[0])
        assert counts.shown.sum() == (log.time < CUTOFF).sum()
        results.append([window.data_fingerprint, in_order(requests), in_order(counts.to_dict("records"))])
        results[-1].append(returns[["user_id", "time", "gone"]].to_numpy().tolist())
    assert results[0] == results[1]


def test_a_click_log_gets_sampled_candidates_and_anonymous_visits_do_not_link(spark, tmp_path):
    project = Project(spark, tmp_path, {"anonymous": ["u1"]}, timezone=ZONE, samples=LIMITS)
    project.write("log.csv", generated_log(2))
    with pytest.raises(InputError, match="Too few transitions: the log has no event before 2024-10-01T00:00"):
        build_transitions(spark, project.settings, None, midnight(date(2024, 10, 1)))
    window, returns, _ = tables(project, CUTOFF)
    rows = gate_rows(window)
    assert set(np.bincount(rows.request_numbers, rows.labels) > 0) == {True}
    assert set(np.bincount(rows.request_numbers, 1 - rows.labels) > 0) == {True}
    last_seen = generated_log(2).query("time < @CUTOFF").groupby("user").time.max()
    gone = returns[returns.gone & (returns.user_id != "u1")]
    assert gone.time.tolist() == last_seen[gone.user_id].tolist() != []
    anonymous = returns[returns.user_id == "u1"]
    assert (len(anonymous) > 5, anonymous.gone.all(), set(anonymous.activeness)) == (True, True, {0.5})
