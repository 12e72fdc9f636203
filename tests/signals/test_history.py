"""Spark, the gate, the service and the simulator, against one definition on the same events."""

from datetime import date

import numpy as np
import pandas as pd
import pytest

from dinflow.core.days import HOUR_MS, day_start
from dinflow.lake.feedback import ClickRecord, Impression
from dinflow.service.feedback_log import FeedbackLog
from dinflow.service.live import LiveState
from dinflow.signals.history import Behaviour, behaviour_of, history_at, history_columns
from dinflow.simulator.settings import site_settings
from dinflow.simulator.site import Visits
from dinflow.simulator.site_log import Encoding, SiteLog
from dinflow.training.data.gate_rows import read_rows
from dinflow.training.data.window import DayWindow
from tests.jobs.project import Project

DAYS = date(2024, 3, 1), date(2024, 3, 2)
START, SECOND_DAY = (day_start(day, "UTC") for day in DAYS)
STEP, WINDOW = HOUR_MS // 6, HOUR_MS // 2
LIMITS = {"history": 4, "passed_history": 5}
ITEMS = 12


def lists(start, seed):
    """User 0's lists of three items, ten minutes apart. A click comes up to twenty minutes later."""
    random = np.random.default_rng(seed)
    for time in range(start, start + 12 * STEP, STEP):
        items = map(str, random.choice(ITEMS, 3, replace=False))
        yield (
            time,
            {item: time + STEP * int(random.integers(1, 3)) if random.random() < 0.4 else None for item in items},
        )


# The site's rows come with their labels. The service's impressions, a day later, wait for their clicks.
LOGGED, SERVED = list(lists(START, 0)), list(lists(SECOND_DAY, 1))
LABELLED = [Behaviour(time, item, int(bool(click))) for time, shown in LOGGED for item, click in shown.items()]
BEHAVIOURS = LABELLED + [
    behaviour_of(item, time, click, WINDOW) for time, shown in SERVED for item, click in shown.items()
]


def serve(project):
    """Log the service's lists and clicks in order of time, and pause before each list."""
    log, waiting = FeedbackLog(project.settings.feedback_folder), []
    live = LiveState(project.settings, project.lake.manifest())
    for time, shown in [*SERVED, (SECOND_DAY + 4 * HOUR_MS, {})]:
        for impression, item, click in sorted((each for each in waiting if each[2] < time), key=lambda each: each[2]):
            log.add_clicks(ClickRecord(request=impression.request, time=click, clicked=[item]))
            waiting.remove((impression, item, click))
        live.catch_up(log.files())
        yield time, live
        fields = {"time": time, "user": "0", "items": list(shown), "model": "m"}
        impression = log.add_impression(time, lambda name, own=fields: Impression(request=name, **own))
        waiting += [(impression, item, click) for item, click in shown.items() if click]


@pytest.fixture(scope="module")
def project(spark, tmp_path_factory):
    project = Project(spark, tmp_path_factory.mktemp("history"), {"label": "click"}, samples=LIMITS)
    project.write("log.csv", pd.DataFrame(LABELLED, columns=["time", "item", "click"]).assign(user="0"))
    project.build(DAYS[0])
    project.live = {time: live.history("0", time)[0] for time, live in serve(project)}
    project.build(DAYS[1])
    return project


def expected(project, time):
    return history_at(BEHAVIOURS, time, project.settings.samples)


def test_the_definition(project):
    shown = [behaviour_of("clicked", 0, 5, 30), behaviour_of("passed", 0, None, 30), Behaviour(5, "also", 0)]
    histories = ([each.item for each in history_at(shown, time, project.settings.samples)] for time in (5, 6, 31))
    assert [*histories] == [[], ["also", "clicked"], ["also", "clicked", "passed"]]
    assert sorted(each.label for each in expected(project, SECOND_DAY)) == [0] * 5 + [1] * 4


def test_sparks_samples_and_the_gates_requests(project):
    window = DayWindow(project.settings, DAYS[1])
    for rows in (project.export(), read_rows(window, window.span)[0].to_dict("records")):
        assert len(rows) == len(BEHAVIOURS)
        for row in rows:
            assert history_columns(expected(project, row["time"])).items() <= row.items()


def test_the_service_from_its_own_log_and_from_the_lake(project):
    assert project.live == {time: expected(project, time) for time in project.live}
    later, view = SECOND_DAY + 25 * HOUR_MS, LiveState(project.settings, project.lake.manifest())
    assert view.history("0", later)[0] == expected(project, later)


def test_the_simulator(project):
    encoding = Encoding(
        site_settings(None).model_copy(update={"samples": project.settings.samples}), np.zeros(ITEMS, int)
    )
    site_log, ids = SiteLog(encoding, users=1, hours=2), encoding.features.items.ids().to_pylist()
    for time, shown in LOGGED:
        items, zero = np.array([[*map(int, shown)]]), np.zeros(1, int)
        visits = Visits(zero, np.array([time - START]), zero, items)
        for label, kind in zip((1, 0), site_log.round(visits).block.histories, strict=True):
            own = slice(kind.starts[0], kind.starts[0] + kind.lengths[0])
            found = [(START + at, ids[item], label) for at, item in zip(kind.times[own], kind.items[own], strict=True)]
            assert found == [each for each in expected(project, time) if each.label == label]
        site_log.record(visits, items, np.array([[*map(bool, shown.values())]]))
