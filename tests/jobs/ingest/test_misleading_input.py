"""Input that is well formed and would mislead a model: doubled days, monitors, and columns that tell the label."""

from datetime import date

import numpy as np
import pandas as pd
import pytest

from dinflow.core.days import DAY_MS, HOUR_MS, day_start
from dinflow.core.errors import InputError
from dinflow.lake.feedback import ClickRecord, Impression
from dinflow.pipeline.bad_days import refuse_bad_days
from dinflow.service.feedback_log import FeedbackLog
from tests.jobs.project import Project

FIRST, LAST = date(2024, 3, 1), date(2024, 3, 8)
START, LAST_START = (day_start(day, "UTC") for day in (FIRST, LAST))


def simulated(events=6_400):
    random = np.random.default_rng(0)
    columns = {"user": 300, "item": 200, "time": 8 * DAY_MS, "click": 2}
    log = pd.DataFrame({name: random.integers(count, size=events) for name, count in columns.items()})
    return log.assign(time=START + log.time)


def doubled(day):
    return pd.concat([day, day.assign(time=day.time + np.random.default_rng(0).integers(1, 901, len(day)))])


@pytest.mark.parametrize(
    ("spoil", "told"),
    [
        (doubled, "50% of the events repeat a user, item and label within two seconds"),
        pytest.param(lambda day: day[day.time < LAST_START + 12 * HOUR_MS], "only 12 hours", marks=pytest.mark.slow),
        pytest.param(
            lambda day: day.assign(user=day.user.where(day.index % 20 > 8, -1)),
            "one user has 4",
            marks=pytest.mark.slow,
        ),
    ],
)
def test_a_spoiled_day_is_stopped_and_the_day_before_is_not(spark, tmp_path, spoil, told):
    project, log = Project(spark, tmp_path, {"label": "click"}), simulated()
    project.write("log.csv", pd.concat([log[log.time < LAST_START], spoil(log[log.time >= LAST_START])]))
    project.build(LAST)
    refuse_bad_days(project.settings, project.lake.manifest(), None, date(2024, 3, 7))
    with pytest.raises(InputError, match=f"{LAST} is unlike the days before it: .*{told}"):
        refuse_bad_days(project.settings, project.lake.manifest(), None, LAST)


def serve(project, user, lists, clicked=()):
    log = FeedbackLog(project.settings.feedback_folder)
    for time in range(START, START + lists * 300_000, 300_000):
        fields = {"time": time, "user": user, "items": list("abcdefghij"), "model": "m"}
        shown = log.add_impression(time, lambda request, fields=fields: Impression(request=request, **fields))
    if clicked:
        log.add_clicks(ClickRecord(request=shown.request, time=shown.time + 1, clicked=clicked))


def test_a_monitors_lists_are_left_out_and_a_persons_are_not(spark, tmp_path):
    project = Project(spark, tmp_path, {"label": "click"})
    project.write("log.csv", f"user,item,time,click\nown,a,{START},1\n")
    serve(project, "monitor", 288)
    serve(project, "person", 5)
    project.build(FIRST)
    assert pd.DataFrame(project.events()).user_id.value_counts().to_dict() == {"person": 50, "own": 1}


@pytest.mark.slow
def test_a_click_is_no_purchase_unless_the_settings_say_so(spark, tmp_path):
    for stated, positives in ((None, 1), (True, 2)):
        project = Project(spark, tmp_path, {"label": "action = 'buy'", "label_is_click": stated})
        if stated is None:
            project.write("log.csv", f"user,item,time,action\nown,a,{START},buy\n")
            serve(project, "person", 1, clicked=["a"])
        project.build(FIRST)
        assert sum(row["label"] for row in project.events()) == positives


@pytest.mark.slow
def test_check_names_the_columns_that_give_the_label_away(spark, tmp_path):
    numbers = {"sold": "number", "price": "number"}
    events = {"label": "click", "context": {"seconds": "number", "tab": "category"}}
    project, log = (
        Project(spark, tmp_path, events, items={"path": "items.csv", "id": "item", "features": numbers}),
        simulated(),
    )
    project.write("log.csv", log.assign(seconds=log.click * (1 + log.index % 60), tab=log.index % 3))
    items = log.groupby("item").click.sum().rename("sold").reset_index()
    items.assign(price=items.index % 17).to_csv(tmp_path / "items.csv")
    assert [note.split("`")[1] for note in project.check()["notes"] if "label away" in note] == ["seconds", "sold"]
