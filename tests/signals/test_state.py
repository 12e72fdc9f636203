"""The signals against a plain reference, and live against replayed."""

from collections import Counter

import numpy as np
import pandas as pd
import pytest

from dinflow.core.days import DAY_MS
from dinflow.signals import replay, state
from dinflow.signals.state import NO_HASHES, Signals
from dinflow.signals.values import NAMES
from tests.jobs.project import Project
from tests.signals.logs import random_log, signals_of, table

START = 1_709_251_200_000


def answer(signals, log, user, time, before=None):
    own = log[(log.user_id == user) & (log.label == 1) & (log.time < time)].sort_values(["time", "item_id"])
    ids, values = signals.at(user, [*own.item_id], [*own.time], time, before).retrieved(30, NO_HASHES, 10)
    return ids, values.tolist()


def test_values_equal_a_plain_reference():
    log = random_log(0).assign(time=lambda rows: 1_000 * np.arange(len(rows)))
    taken, passed = (log[log.label == label] for label in (1, 0))
    items, newest = sorted(set(taken.item_id)), log.time.max()
    _, values = signals_of(log).at("new", ["i3"], [0], newest + 5_000).given([*items, "unknown"])
    found, since = pd.DataFrame(values, [*items, "unknown"], NAMES), taken.time.iloc[-100]
    near, following = Counter(), Counter()
    for _, sequence in taken.groupby("user_id").item_id.agg(list).items():
        for place in (place for place, item in enumerate(sequence) if item == "i3"):
            following.update(sequence[place + 1 : place + 2])
            for other, item in enumerate(sequence):
                near[item] += 1 / abs(other - place) if 0 < abs(other - place) <= 5 else 0
    seeds, ages = (taken.item_id == "i3").sum(), np.arange(len(taken))[::-1]
    faded = pd.Series((1 + ages / 1_000) ** -2).groupby(taken.item_id.to_numpy()).sum()
    takers = taken.assign(before=taken.groupby("user_id").cumcount()).groupby("item_id").tail(32)
    expected = {
        "takers_history": np.expm1(np.log1p(takers.before).groupby(takers.item_id).mean()),
        "takers_new": 10 * (takers.before == 0).groupby(takers.item_id).mean(),
        "taken_100": taken.item_id[-100:].value_counts(),
        "passed_100": passed.item_id[passed.time >= since].value_counts(),
        "age_seconds": (newest - log.groupby("item_id").time.min()) / 1_000,
        "share": faded / faded.sum(),
        "own_count": pd.Series({"i3": 1}),
        "covisits": 100 * pd.Series(near) / seeds**0.5,
        "next_after_last": 100 * pd.Series(following) / seeds,
        "lag_seconds": pd.Series(5, found.index),
    }
    for name, column in expected.items():
        np.testing.assert_allclose(found[name], column.reindex(found.index, fill_value=0), rtol=0.01, err_msg=name)


@pytest.mark.parametrize("seed", range(3))
def test_live_equals_a_replay_whatever_comes_later_late_or_twice(seed, monkeypatch):
    monkeypatch.setattr(state, "LOOK_BACK", 120)
    log, live, random = random_log(seed), Signals(anonymous=["u0"]), np.random.default_rng(seed)
    whole, compared = signals_of(log, anonymous=["u0"]), 0
    for time in range(20_000, 300_000, 20_000):
        new = log[log.time.between(time - 30_000, time - 1)].sample(frac=1, random_state=seed)
        for part in np.array_split(np.arange(len(new)), 4):
            live.add(table(new.iloc[part]))
            live.drop_old()
        for user in random.choice(log.user_id, 5):
            given = answer(live, log, user, time)
            assert given == answer(whole, log, user, time, before=time)
            compared += len(given[0])
    assert (compared > 1_500, len(live.taken) < 180 < len(whole.taken)) == (True, True)


def test_a_stray_old_event_does_not_stretch_a_lists_life():
    events = [(f"u{n}", "a", START + n * DAY_MS // 10, 1) for n in range(81)]
    lives = [signals_of([*stray, *events]).list_life / DAY_MS for stray in ([], [("u0", "b", START // 2, 1)])]
    assert lives == pytest.approx([8, 8], abs=0.3)


@pytest.mark.slow
def test_slices_of_the_lake_answer_as_its_whole_log_does(spark, tmp_path, monkeypatch):
    for module in (state, replay):
        monkeypatch.setattr(module, "LOOK_BACK", 60)
    monkeypatch.setattr(replay, "SLICE", 120)
    log = random_log(3).assign(time=lambda rows: START + 800 * rows.time)
    project = Project(spark, tmp_path, {"user": "user_id", "item": "item_id", "label": "label"})
    project.write("log.csv", log)
    project.build()
    whole, manifest = signals_of(log), project.lake.manifest()
    slices = list(replay.slices(project.settings, manifest, log.time.max()))
    assert len(slices) > 3
    for signals, after, until in slices:
        assert len(signals.taken) < 200
        for time in (max(after, START) + 1, until):
            expected = answer(whole, log, "u1", time, before=time)
            assert answer(signals, log, "u1", time, before=time) == expected
            assert answer(replay.signals_at(project.settings, manifest, time), log, "u1", time) == expected
