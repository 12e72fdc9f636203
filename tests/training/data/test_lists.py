"""A list to learn from knows only what was known when it was made."""

from datetime import date

import numpy as np
import pytest

from dinflow.core.days import day_start
from dinflow.signals.values import NAMES
from dinflow.training.data.lists import ListReader
from dinflow.training.data.window import DayWindow
from tests.jobs.project import Project
from tests.signals.logs import random_log, signals_of

pytestmark = pytest.mark.slow
START, LAST_DAY = day_start(date(2024, 3, 1), "UTC"), date(2024, 3, 3)
NOT_LAG = np.array(NAMES) != "lag_seconds"


def test_history_and_signals_are_those_of_the_events_before_a_list_was_made(spark, tmp_path):
    log = random_log(0).assign(label=1).drop_duplicates(["user_id", "item_id"])
    log = log.assign(time=START + 800 * log.time).sort_values(["time", "item_id"])
    project = Project(spark, tmp_path, {"user": "user_id", "item": "item_id"})
    project.write("log.csv", log)
    project.build(LAST_DAY)
    window, lags = DayWindow(project.settings, LAST_DAY), []
    for lists in ListReader(window).read(window.split.train, 150, for_training=True):
        rows = lists.rows
        for n, values in enumerate(np.split(lists.values, np.cumsum(lists.sizes)[:-1])):
            user, made, start = rows.users[n].as_py(), int(rows.times[n]), rows.taken.starts[n]
            known = log[log.time < made]
            own = known[known.user_id == user]
            assert rows.taken.items[start : start + rows.taken.lengths[n]].to_pylist() == [*own.item_id]
            moment = signals_of(known).at(user, [*own.item_id], [*own.time], made)
            expected = moment.given([rows.items[n].as_py(), *rows.negatives[n].as_py()]).values
            np.testing.assert_array_equal(values[:, NOT_LAG], expected[:, NOT_LAG])
            lags.append(lists.times[n] - made)
    assert (lags.count(0) > 30, np.count_nonzero(lags) > 30, min(lags)) == (True, True, 0)
