"""The default day."""

from datetime import date

import pytest

from dinflow.core.days import day_end
from dinflow.core.errors import InputError
from dinflow.jobs.plan.day_choice import WantedDays, choose_days, last_complete_day
from dinflow.lake.manifest import Day
from tests.jobs.project import Project


@pytest.fixture
def settings(tmp_path):
    return Project(None, tmp_path, timezone="Asia/Shanghai").settings


def june(*sizes):
    return {date(2024, 6, n): Day(events=size, positives=size, fingerprint="") for n, size in enumerate(sizes, 1)}


def test_a_day_is_complete_once_the_lateness_has_passed(settings):
    due = day_end(date(2024, 6, 2), settings.timezone) / 1000 + 2 * 3600
    assert last_complete_day(june(500, 500), settings, due - 1) == date(2024, 6, 1)
    assert last_complete_day(june(500, 500), settings, due) == date(2024, 6, 2)
    with pytest.raises(InputError, match="--day 2024-06-01"):
        last_complete_day(june(500), settings, due - 86_401)


@pytest.mark.parametrize(("sizes", "last"), [((900, 1000, 3, 1, 2), 2), ((900, 1000, 100), 3), ((2, 3, 1), 3)])
def test_stragglers_are_not_the_default_day(settings, sizes, last):
    assert choose_days(june(*sizes), WantedDays(for_training=False), settings) == [date(2024, 6, last)]


def test_a_range_starts_at_the_first_day_with_enough_behind_it(settings):
    chosen = choose_days(june(150, 100, 100), WantedDays(date(2024, 5, 1), date(2024, 6, 9)), settings)
    assert chosen == [date(2024, 6, 2), date(2024, 6, 3)]
