import pytest

from dinflow.core.days import DAY_MS, HOUR_MS
from dinflow.signals.transitions import AT_FIRST_VISIT, after_return, faded


def test_the_curve_of_the_paper():
    assert faded(AT_FIRST_VISIT, DAY_MS) == pytest.approx(0.1773, abs=1e-4)
    assert after_return(AT_FIRST_VISIT, DAY_MS) == pytest.approx(0.4973, abs=1e-4)
    assert after_return(AT_FIRST_VISIT, 30 * DAY_MS) == pytest.approx(0.32)


@pytest.mark.parametrize(("gap", "level"), [(DAY_MS, 0.496), (HOUR_MS, 1), (7 * DAY_MS, 0.32)])
def test_a_steady_habit_holds_a_steady_level(gap, level):
    present = AT_FIRST_VISIT
    for _ in range(30):
        present = after_return(present, gap)
    assert present == pytest.approx(level, abs=1e-3)
