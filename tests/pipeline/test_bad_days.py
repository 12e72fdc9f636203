"""The check for bad days, on simulated daily figures."""

from dataclasses import replace
from datetime import date, timedelta

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dinflow.pipeline.bad_days import DayFigures, bad_days

FIRST = date(2024, 1, 1)


def log(days, seed=0, size=20_000, weekend=1.0, growth=1.0, rate=0.05):
    random, figures = np.random.default_rng(seed), []
    for n in range(days):
        events = 1 + random.poisson(size * growth**n * (weekend if n % 7 > 4 else 1) * random.lognormal(0, 0.1))
        positives, shares = random.binomial(events, rate * random.lognormal(0, 0.05)), random.uniform(0.1, 0.3, 2)
        figures.append(DayFigures(FIRST + timedelta(days=n), events, positives, 1 + events // 5, *shares))
    return figures


def found(days, accepted=(), kept=1):
    return bad_days(days, accepted.__contains__, lambda day: kept if day == days[-1].day else 1)


def scaled(day, factor):
    return replace(day, **{name: round(getattr(day, name) * factor) for name in ("events", "positives", "users")})


@settings(max_examples=60, derandomize=True, deadline=None)
@given(st.integers(0, 999), st.sampled_from([5, 300, 10**6]), st.floats(0.5, 1.5), st.floats(0.98, 1.05))
def test_noise_weekends_and_growth_are_ordinary(seed, size, weekend, growth):
    assert found(log(60, seed, size, weekend, growth)) == {}


@pytest.mark.parametrize(
    ("change", "told"),
    [
        (lambda day: scaled(day, 5), "events, against a usual"),
        (lambda day: scaled(day, 0.2), "events, against a usual"),
        (lambda day: replace(day, users=1), "1 users, against"),
        (lambda day: replace(day, positives=0), "a click rate of 0.0%, against a usual 5."),
        (lambda day: replace(day, positives=day.positives * 3), "a click rate of 1"),
        (lambda day: replace(day, new_users=0.9), "90% of the events are by unknown users"),
        (lambda day: replace(day, new_items=0.9), "90% of the events are of unknown items"),
    ],
)
def test_a_bad_day_does_not_make_the_next_one_like_it_usual_unless_it_is_accepted(change, told):
    days = log(12)
    days[-2:] = map(change, days[-2:])
    bad = found(days)
    assert list(bad) == [day.day for day in days[-2:]]
    assert told in bad[days[-2].day][0]
    assert found(days, accepted=[days[-2].day]) == {}


def test_a_partly_excluded_day_may_be_small_but_not_large():
    *days, last = log(12)
    cases = {(0.1, 0.3): False, (10, 0.3): True, (0.1, 0.99): True}
    assert {(by, kept): bool(found([*days, scaled(last, by)], kept=kept)) for by, kept in cases} == cases
