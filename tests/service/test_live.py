"""Posted events: in the live state at once, after a restart, in another service, and once in the lake."""

from datetime import date

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from dinflow.core.arrays import id_hashes
from dinflow.core.days import DAY_MS, day_start, now_ms
from dinflow.lake.feedback import ClickRecord, Impression, PostedEvent
from dinflow.pipeline.maintenance.forget import erase_feedback
from dinflow.service import user_pasts
from dinflow.service.feedback_log import FeedbackLog
from dinflow.service.live import LiveState
from dinflow.signals.values import NAMES
from tests.jobs.project import Project
from tests.signals.logs import random_log

DAYS = date(2024, 3, 1), date(2024, 3, 2)
START = day_start(DAYS[0], "UTC")
COLUMNS = {"user": "user_id", "item": "item_id"}


def post(project, events):
    log = FeedbackLog(project.settings.feedback_folder)
    records = events.rename(columns={"user_id": "user", "item_id": "item"}).to_dict("records")
    log.add_events([PostedEvent(**record) for record in records], now_ms())
    return log.own_files()


def answers(live):
    for user in ("u1", "u2", "stranger"):
        history, taken = live.history(user, now_ms())
        ids, values = live.candidates(user, history, START + 2 * DAY_MS, None, 10, taken)
        yield history, ids, values.tolist()


@pytest.mark.slow
def test_a_posted_day_answers_as_the_built_one_and_counts_once(spark, tmp_path):
    log = random_log(0).assign(time=lambda rows: START + 570 * rows.time)
    # One of the first day comes late.
    late = log.index == log.index[(log.user_id == "u1") & (log.label == 1)][0]
    first = (log.time < START + DAY_MS) & ~late
    project = Project(spark, tmp_path, COLUMNS | {"label": "label"})
    project.write("first.csv", log[first])
    project.build(DAYS[0])
    live = LiveState(project.settings, project.lake.manifest())
    before = [*answers(live)]
    for _ in range(2):
        live.catch_up(post(project, log[~first]))
    assert before != (expected := [*answers(live)])
    assert [*answers(LiveState(project.settings, project.lake.manifest()))] == expected
    project.write("second.csv", log[~first][::2])
    project.build(DAYS[1])
    stored = pd.DataFrame(project.events())[log.columns]
    assert sorted(stored.to_numpy().tolist()) == sorted(log.to_numpy().tolist())
    assert [*answers(LiveState(project.settings, project.lake.manifest()))] == expected
    assert erase_feedback(project.settings, {"u1"}) == 2 * (log[~first].user_id == "u1").sum()


@pytest.mark.slow
def test_beside_a_table_of_clicks_a_posted_event_keeps_its_label_unless_the_files_have_it(spark, tmp_path):
    clicks = {"path": "clicks.csv", "request": "request", "item": "item_id", "time": "time"}
    project = Project(spark, tmp_path, COLUMNS | {"request": "request"}, clicks=clicks)
    shown = pd.DataFrame({"user_id": "ann", "item_id": [*"ab"], "time": START, "request": "r1"})
    project.write("log.csv", shown)
    shown[:1].assign(time=START + 5_000).to_csv(tmp_path / "clicks.csv", index=False)
    post(project, shown.assign(label=[1, 0], time=[START + 5_000, START + 7]))
    post(project, shown.assign(label=[1, 0], request="r2", time=START + 60_000))
    project.build(DAYS[0])
    found = sorted((row["request"], row["item_id"], row["label"]) for row in project.events())
    assert found == [("r1", "a", 1), ("r1", "b", 0), ("r2", "a", 1), ("r2", "b", 0)]


@pytest.mark.slow
def test_a_posted_event_settles_the_services_impression(spark, tmp_path):
    project = Project(spark, tmp_path, COLUMNS | {"label": "label"})
    project.write("log.csv", random_log(0).assign(time=lambda rows: START + rows.time))
    project.build(DAYS[0])
    log, shown = FeedbackLog(project.settings.feedback_folder), now_ms() - DAY_MS
    fields = {"time": shown, "user": "ann", "items": [*"abcd"], "context": {}, "model": ""}
    impression = log.add_impression(shown, lambda request: Impression(request=request, **fields))
    log.add_clicks(ClickRecord(request=impression.request, time=shown + 1_000, clicked=["b"]))
    post(project, pd.DataFrame({"user_id": "ann", "item_id": [*"abc"], "time": shown + 5_000, "label": [1, 1, 0]}))
    live = LiveState(project.settings, project.lake.manifest())
    history, taken = live.history("ann", now_ms())
    assert [(each.item, each.label) for each in history] == [("a", 1), ("b", 1), ("c", 0), ("d", 0)]
    values = pd.DataFrame(live.candidates("ann", history, now_ms(), [*"abcd"], 4, taken).values, columns=NAMES)
    assert values[["taken_1600", "passed_1600"]].T.to_numpy().tolist() == [[1, 1, 0, 0], [0, 0, 1, 1]]


def test_rows_by_user_are_found_in_any_file_and_leave_none(tmp_path, monkeypatch):
    monkeypatch.setattr(user_pasts, "ROWS_A_FILE", 100)
    log = random_log(0)
    batches = pa.Table.from_pandas(log).to_batches(200)
    rows = user_pasts.RowsByUser(batches, pa.schema({"time": pa.int64()}), len(log), tmp_path)
    for user in (*set(log.user_id), "stranger"):
        assert np.sort(rows.of(id_hashes([user])[0])["time"]).tolist() == log.time[log.user_id == user].tolist()
    assert list(tmp_path.iterdir()) == []
