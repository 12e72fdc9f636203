"""A log of positives."""

from collections import Counter

import pytest

from tests.jobs.project import Project, in_order
from tests.jobs.reference import (
    DAYS,
    LIMITS,
    ZONE,
    days_of,
    expected_samples,
    generated_log,
    negative_pool,
    with_requests,
)

LOG = generated_log(seed=2, items=60).assign(click=1)
DAY = days_of(LOG.time)


def news(spark, folder, **limits):
    return Project(spark, folder, {"request": "request"}, timezone=ZONE, samples=LIMITS | limits)


def drawn(project):
    """Each sample's negatives, by its user, item and time."""
    users = project.rows(f"{part.folder}/samples" for part in project.lake.manifest().samples)
    return {
        (user["user_id"], sample["item"], sample["time"] + sample["delay"]): sample["negatives"]
        for user in users
        for sample in user["samples"]
    }


def cases():
    """For each event: its key, its reference sample, its pool, and the items of its request."""
    log = with_requests(LOG)
    for event, sample in zip(log.itertuples(), expected_samples(LOG), strict=True):
        request = log[(log.user == event.user) & (log.day == event.day) & (log.group == event.group)]
        yield (event.user, event.item, event.time), sample, negative_pool(LOG, event.start), set(request.item)


@pytest.fixture(scope="module")
def whole(spark, tmp_path_factory):
    project = news(spark, tmp_path_factory.mktemp("whole"))
    project.write("all.csv", LOG)
    project.build()
    return project


def test_negatives_are_recent_positives_that_are_new_to_the_user(whole):
    negatives, left_out = drawn(whole), Counter()
    for key, sample, pool, request in cases():
        allowed = set(pool) - set(sample["history_items"]) - request
        if sample["item_id"] in sample["history_items"] or not allowed:
            assert key not in negatives
            left_out["repeat" if allowed else "no pool"] += 1
        elif key not in negatives:
            left_out["every draw was ruled out"] += 1
        else:
            assert 1 <= len(negatives[key]) <= LIMITS["negatives"]
            assert set(negatives[key]) <= allowed
    assert left_out["repeat"] and left_out["no pool"]
    assert left_out["every draw was ruled out"] < 0.02 * len(negatives)
    assert sum(map(len, negatives.values())) > 0.95 * LIMITS["negatives"] * len(negatives)


def test_draws_reach_every_place_in_the_pool(whole):
    negatives = drawn(whole)
    places = {
        pool.index(item)
        for key, _, pool, _ in cases()
        for item in negatives.get(key, [])
        if pool.count(item) == 1 and len(pool) == LIMITS["negative_pool"]
    }
    assert places == set(range(LIMITS["negative_pool"]))


def test_a_positive_and_its_negatives_are_exported_with_the_reference_history(whole):
    negatives, expected = drawn(whole), []
    for key, sample, _, _ in cases():
        if key in negatives:
            expected += [sample, *(sample | {"item_id": item, "label": 0} for item in negatives[key])]
    assert in_order(whole.export()) == in_order(expected)


@pytest.mark.slow
def test_steps_draw_the_same_negatives_as_one_pass(spark, tmp_path, whole):
    project = news(spark, tmp_path)
    project.write("early.csv", LOG[DAYS[2] >= DAY].iloc[::-1])
    project.build(DAYS[2])
    project.write("late.csv", LOG[DAYS[2] < DAY].iloc[::-1])
    project.build(DAYS[4])
    assert len(project.lake.manifest().samples) == 2
    assert project.fingerprints() == whole.fingerprints()
    assert drawn(project) == drawn(whole)


@pytest.mark.slow
def test_days_that_arrive_backwards_and_a_lost_cache_give_the_same_samples(spark, tmp_path, whole):
    project = news(spark, tmp_path)
    project.write("late.csv", LOG[DAYS[2] < DAY])
    project.build(DAYS[3])
    project.write("early.csv", LOG[DAYS[2] >= DAY])
    project.build(DAYS[1])
    project.lake.commit(project.lake.manifest().model_copy(update={"tails": []}))
    project.build(DAYS[4])
    assert project.fingerprints() == whole.fingerprints()
    assert in_order(project.export()) == in_order(whole.export())


@pytest.mark.slow
def test_with_repeats_the_history_counts_for_neither_class(spark, tmp_path):
    project = news(spark, tmp_path, repeats=True)
    project.write("all.csv", LOG)
    project.build()
    negatives, seen = drawn(project), 0
    for key, sample, pool, request in cases():
        assert (key in negatives) == bool(set(pool) - request)
        assert set(negatives.get(key, [])) <= set(pool) - request
        seen += len(set(negatives.get(key, [])) & set(sample["history_items"]))
    assert seen
