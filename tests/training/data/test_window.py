from datetime import date

import numpy as np
import pytest

from dinflow.core.errors import InputError
from dinflow.training.data.gate_rows import gate_rows
from dinflow.training.data.requests import read_requests
from dinflow.training.data.window import DayWindow
from tests.training.toy_lake import DAY, toy_project


def test_the_split_is_by_time_and_ends_with_the_day(tmp_path):
    window = DayWindow(toy_project(tmp_path), date(2024, 3, 3))
    split = window.split
    train, validation, gate, everything = (
        np.concatenate([chunk.times for chunk in read_requests(window, span)])
        for span in (split.train, split.validation, split.gate, window.span)
    )
    assert train.max() < validation.min() <= validation.max() < gate.min() <= gate.max() < 1_709_510_400_000
    assert len(validation) == len(gate) == int(0.15 * len(everything))
    assert len(train) + len(validation) + len(gate) == len(everything)


def test_the_window_keeps_the_newest_days(tmp_path):
    assert DayWindow(toy_project(tmp_path, window_events=10), DAY).days[0] == date(2024, 3, 2)


def test_a_day_that_is_not_built_is_refused(tmp_path):
    with pytest.raises(InputError, match="no samples for 2024-03-09"):
        DayWindow(toy_project(tmp_path), date(2024, 3, 9))


def test_popularity_comes_from_the_days_before_the_gate(tmp_path):
    rows = gate_rows(DayWindow(toy_project(tmp_path, sampled=True), DAY))
    is_seven = (rows.requests["candidates"].explode() == "7").to_numpy()
    assert set(rows.popularity[is_seven]) == {3}
    assert set(rows.popularity[~is_seven]) == {0}
