import numpy as np
import pytest

from dinflow.settings.learning import GateSettings
from dinflow.training.gate.bootstrap import Estimate
from dinflow.training.gate.rules import check_alone, compare, enough_to_compare, judge_alone, judge_comparison
from dinflow.training.gate.score_checks import Probabilities, QValues


@pytest.mark.parametrize(
    ("auc", "over_popularity", "passed", "reason"),
    [
        ((0.60, 0.01), (0.05, 0.01), True, "0.6000"),
        ((0.527, 0.01), (0, 0.01), True, "0.5270"),
        ((0.524, 0.01), (0, 0.01), False, "not clearly above 0.5"),  # clear at 95%, not at 99%
        ((0.30, 0.01), (0, 0.01), False, "not clearly above 0.5"),
        ((0.60, 0.01), (-0.02, 0.01), True, "item popularity: 0.6200"),
        ((0.60, 0.01), (-0.03, 0.01), False, "clearly below item popularity"),
    ],
)
def test_chance_and_popularity(auc, over_popularity, passed, reason):
    verdict = judge_alone(Estimate(*auc, 1000), Estimate(*over_popularity, 1000), 5000)
    assert verdict.passed == passed
    assert reason in verdict.reason


@pytest.mark.parametrize(
    ("auc", "log_loss", "margins", "passed"),
    [
        ((0, 0), (0, 0), GateSettings(), True),
        ((0.05, 0.001), (-0.05, 0.001), GateSettings(), True),
        ((-0.004, 0.0001), (0.004, 0.0001), GateSettings(), True),  # surely worse, but within the margin
        ((-0.02, 0.015), (0.02, 0.015), GateSettings(), True),  # beyond the margin, but perhaps a tie
        ((-0.006, 0.002), (0, 0.002), GateSettings(), False),
        ((0.05, 0.002), (0.006, 0.002), GateSettings(), False),
        ((-0.02, 0.002), (0, 0.002), GateSettings(auc_margin=0.03), True),
        ((0, 0.002), (0.02, 0.002), GateSettings(log_loss_margin=0.03), True),
    ],
)
def test_only_worse_beyond_margin_and_doubt_is_refused(auc, log_loss, margins, passed):
    checks = Probabilities(margins)
    changes = {checks.auc: Estimate(*auc, 1000), checks.log_loss: Estimate(*log_loss, 1000)}
    assert judge_comparison(changes, 5000).passed == passed


def test_scores_that_ignore_the_labels_are_refused():
    for seed in range(10):
        random = np.random.default_rng(seed)
        labels, users = random.integers(2, size=1000), random.integers(100, size=1000)
        assert not check_alone(labels, users, random.random(1000), np.zeros(1000)).passed


def test_the_same_ranking_with_bad_calibration_is_refused_on_log_loss():
    random = np.random.default_rng(0)
    truth = random.random(3000)
    rows = np.arange(3000)
    verdict = compare(random.random(3000) < truth, rows // 10, rows, truth**4, truth, Probabilities(GateSettings()))
    assert not verdict.passed
    assert verdict.evidence["auc_change"] == 0
    assert "log loss" in verdict.reason


def test_q_values_that_rank_within_requests_badly_are_refused_whatever_their_auc():
    random = np.random.default_rng(0)
    requests = np.arange(20_000) // 10
    eagerness, taste = random.random(2000)[requests], random.random(20_000)
    labels, checks = random.random(20_000) < eagerness**3 * (0.5 + taste) / 1.5, QValues(GateSettings(), 1.75)
    verdict = compare(labels, requests, requests, eagerness, taste, checks)
    assert not verdict.passed
    assert verdict.evidence["auc_change"] > 0.1
    assert verdict.evidence["precision_at_5_change"] < 0
    assert "nDCG at 5" in verdict.reason


@pytest.mark.parametrize(
    ("scores", "diverged"),
    [([-0.2, 0.5, 1.9], False), ([0.5] * 99 + [40], True), ([2, 3], True), ([0.5, np.nan], True)],
)
def test_q_values_far_from_any_true_return_have_diverged(scores, diverged):
    assert ("diverge" in (QValues(GateSettings(), 1.75).fault(np.array(scores)) or "")) == diverged


@pytest.mark.parametrize("rows", [0, 50])
def test_rows_of_one_class_are_refused(rows):
    ones = np.ones(rows)
    assert "both classes" in check_alone(ones, np.arange(rows), ones, ones).reason


@pytest.mark.parametrize(("positives", "negatives", "enough"), [(10, 90, True), (49, 50, False), (9, 900, False)])
def test_too_few_rows(positives, negatives, enough):
    assert enough_to_compare(np.repeat([1, 0], [positives, negatives])) == enough
