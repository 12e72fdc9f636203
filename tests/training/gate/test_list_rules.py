import numpy as np
import pandas as pd
import pytest

from dinflow.settings.learning import GateSettings
from dinflow.signals.values import NAMES, SIZE
from dinflow.training.data.gate_lists import GateLists
from dinflow.training.gate.list_rules import ListJudge
from dinflow.training.list_measure import NDCG, POOLED_AUC, REQUEST_AUC, list_measure

LISTS, WIDTH = 400, 20
OWNERS, PLACES = np.indices((LISTS, WIDTH)).reshape(2, -1)
NOISE = np.random.default_rng(0).normal(size=(3, LISTS * WIDTH))


def judge(measure, labels):
    """The rules see the label through some noise."""
    values = np.zeros((len(labels), SIZE), np.float32)
    values[:, [NAMES.index("taken_400"), NAMES.index("rate_400")]] = (10 + 2 * labels + NOISE[0])[:, None]
    requests = pd.DataFrame({"candidates": [[f"i{n}" for n in range(WIDTH)]] * LISTS})
    hits = np.bincount(OWNERS, labels).astype(np.uint8)
    by_list = np.arange(LISTS), np.arange(LISTS), np.zeros(LISTS, bool), hits
    return ListJudge(GateLists(measure, 40, requests, values, labels, OWNERS, *by_list))


@pytest.mark.parametrize("measure", [NDCG, REQUEST_AUC, POOLED_AUC])
@pytest.mark.parametrize(
    ("skill", "told"), [(0, "not clearly above chance"), (0.8, "clearly below the"), (2, "(the rule")]
)
def test_chance_and_the_strongest_rule_are_floors(measure, skill, told):
    labels = (PLACES == 0).astype(int)
    verdict = judge(measure, labels).check_alone(skill * labels + NOISE[1])
    assert (verdict.passed, told in verdict.reason) == (skill == 2, True)


def test_knowing_who_clicks_a_lot_orders_no_list():
    labels = (np.where(OWNERS % 2, 15, 1) > PLACES).astype(int)
    scores = OWNERS % 2 + NOISE[1] / 100
    assert list_measure(False, labels, np.full(LISTS, WIDTH)) == REQUEST_AUC
    assert list_measure(False, labels, np.ones(LISTS * WIDTH, int)) == POOLED_AUC
    assert POOLED_AUC.of(labels, scores, OWNERS) > 0.8
    assert not judge(REQUEST_AUC, labels).check_alone(scores).passed


def test_figures_by_hand_with_misses():
    own = judge(NDCG, ((PLACES == 2) & (OWNERS % 4 > 0)).astype(int))
    expected = {"list_ndcg": 0.75 * 0.5, "hit_rate": 0.75, "coverage": 10 / 40, "difference": 0}
    assert own.figures(-PLACES * 1.0) == pytest.approx(expected)
    assert own.figures(np.where(OWNERS % 2, PLACES, -PLACES))["difference"] == pytest.approx(0.5, abs=0.01)
    assert [own.recalls()[name] for name in ("recall", "recall_popular_now", "recall_covisits")] == [0.75, 0.75, 0]


def test_worse_lists_than_the_champions_are_refused():
    labels = (PLACES == 0).astype(int)
    own, better, worse = judge(NDCG, labels), 3 * labels + NOISE[1], 2 * labels + NOISE[2]
    assert own.compare(better, worse, GateSettings(), fresher=True).passed
    assert not own.compare(worse, better, GateSettings(), fresher=True).passed
