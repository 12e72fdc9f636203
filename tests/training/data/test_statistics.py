import numpy as np
import pyarrow as pa
import pytest

from dinflow.core.days import DAY_MS
from dinflow.training.data.statistics import ItemStatistics
from dinflow.training.data.window import DayWindow
from tests.training.toy_lake import DAY, START, toy_project


@pytest.fixture(scope="module")
def statistics(tmp_path_factory):
    """Item 7 was taken 3 times of 9 on the first day, and 5 of 5 on the fourth."""
    return ItemStatistics(DayWindow(toy_project(tmp_path_factory.mktemp("toy")), DAY))


def counts_at(statistics, item, times):
    return statistics.counts.between(statistics.items.encode(pa.array([item])), *statistics.days_before(times))


def test_a_days_own_events_never_count(statistics):
    times = START + np.array([0, DAY_MS - 1, DAY_MS, 4 * DAY_MS - 1, 4 * DAY_MS])
    assert counts_at(statistics, "7", times).T.tolist() == [[0, 0], [0, 0], [9, 3], [9, 3], [14, 8]]


def test_an_item_that_is_yet_to_come_looks_like_one_that_never_does(statistics):
    np.testing.assert_allclose(statistics.inputs(pa.array(["7", "007"]), np.full(2, START)), 0, atol=1e-6)


def test_recent_counts_forget_and_age_grows(statistics):
    (inputs,) = statistics.inputs(pa.array(["7"]), np.array([START + 3 * DAY_MS]))
    np.testing.assert_allclose(np.expm1(3 * inputs[[0, 1, 4]]), [9, 0, 3], atol=1e-4)


def test_every_day_looks_back_as_far_even_past_the_window(tmp_path):
    window = DayWindow(toy_project(tmp_path, window_events=10), DAY)
    window.look_back = 2
    assert window.span.start == START + DAY_MS
    counts = counts_at(ItemStatistics(window), "7", START + np.arange(1, 5) * DAY_MS)
    assert counts[0].tolist() == [9, 9, 0, 5]
