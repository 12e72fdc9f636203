import math

import numpy as np
import pytest
from sklearn.metrics import log_loss, roc_auc_score

from dinflow.training.gate.bootstrap import Bootstrap


def simulated(seed, rows=600, users=40):
    random = np.random.default_rng(seed)
    scores = random.integers(1, 20, rows) / 20  # many ties
    return (random.random(rows) < scores).astype(int), random.integers(users, size=rows).astype(str), scores


@pytest.mark.parametrize(("name", "reference"), [("auc", roc_auc_score), ("log_loss", log_loss)])
def test_each_draw_equals_scikit_learn_on_the_drawn_users_rows(name, reference):
    labels, users, scores = simulated(0)
    bootstrap = Bootstrap(labels, users, draws=20)
    metric = getattr(bootstrap, name)(scores)
    assert metric.value == pytest.approx(reference(labels, scores))
    for counts, value in zip(bootstrap.counts[1:], metric.draws, strict=True):
        drawn = np.repeat(np.unique(users), counts)
        assert len(drawn) == 40
        rows = np.concatenate([np.flatnonzero(users == user) for user in drawn])
        assert value == pytest.approx(reference(labels[rows], scores[rows]))


def test_the_error_matches_the_spread_over_fresh_samples():
    aucs = [roc_auc_score(labels, scores) for labels, _, scores in map(simulated, range(200))]
    labels, users, scores = simulated(0, users=300)
    assert Bootstrap(labels, users).auc(scores).estimate().error == pytest.approx(np.std(aucs), rel=0.25)


def test_copies_of_a_users_rows_add_no_certainty():
    labels, users, scores = simulated(0)
    once = Bootstrap(labels, users).auc(scores).estimate()
    tenfold = Bootstrap(np.tile(labels, 10), np.tile(users, 10)).auc(np.tile(scores, 10)).estimate()
    assert tenfold.error == pytest.approx(once.error)


def test_pairing_cancels_what_two_models_share():
    labels, users, scores = simulated(0)
    bootstrap = Bootstrap(labels, users)
    similar = scores + np.random.default_rng(1).normal(0, 0.01, len(scores))
    difference = bootstrap.auc(scores) - bootstrap.auc(similar)
    assert 0 < difference.estimate().error < bootstrap.auc(scores).estimate().error / 5


def test_certain_mistakes_and_draws_of_one_class_stay_finite():
    bootstrap = Bootstrap(np.array([1, 0, 0]), np.array(["a", "b", "c"]))
    scores = np.array([0, 1, 0], np.float32)
    assert math.isfinite(bootstrap.log_loss(scores).value)
    assert math.isfinite(bootstrap.auc(scores).estimate().error)


def test_one_user_gives_no_certainty():
    labels, users, scores = simulated(0, users=1)
    assert Bootstrap(labels, users).auc(scores).estimate().interval(0.99) == (-math.inf, math.inf)
