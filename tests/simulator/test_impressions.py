from datetime import date

import numpy as np
import pandas as pd
from sklearn.metrics import roc_auc_score

from dinflow.core.days import day_of
from dinflow.simulator.impressions import simulate_log
from dinflow.simulator.world import INTERESTS, World

FIRST_DAY = date(2025, 3, 1)


def test_a_seed_fixes_the_log_and_more_days_only_extend_it():
    short, long = (simulate_log(FIRST_DAY, days, users=30).events for days in (2, 3))
    pd.testing.assert_frame_equal(short, long.head(len(short)))
    assert not short.equals(simulate_log(FIRST_DAY, 2, users=30, seed=1).events)
    assert {day_of(time, "UTC") for time in short.time_ms} == {FIRST_DAY, date(2025, 3, 2)}


def test_earlier_clicks_in_a_category_predict_clicks_better_than_popularity():
    log = simulate_log(FIRST_DAY, 8)
    events = log.events.merge(log.items, on="item_id").sort_values("time_ms")
    past, last_day = events.iloc[:-4000], events.iloc[-4000:]

    def auc_of_click_rate_by(*keys):
        rate = past.groupby(list(keys)).clicked.mean().rename("rate")
        return roc_auc_score(last_day.clicked, last_day.join(rate, on=list(keys)).rate.fillna(past.clicked.mean()))

    assert auc_of_click_rate_by("user_id", "category") > auc_of_click_rate_by("item_id") + 0.08


def test_interests_drift_and_stay_distinct():
    world = World(np.random.default_rng(0), users=500, items=10)
    before = world.interests.copy()
    for _ in range(7):
        world.pass_night()
    assert 0.3 < (world.interests != before).mean() < 0.6
    assert all(len(set(interests)) == INTERESTS for interests in world.interests)
