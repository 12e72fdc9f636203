import numpy as np
import pytest

from dinflow.training.metrics import grouped_auc, list_quality, quality, single_ndcgs


def test_gauc_weighs_users_by_their_rows_and_leaves_out_those_with_one_label():
    labels, scores = np.array([1, 0, 1, 0, 0, 1]), np.array([0.9, 0.1, 0.5, 0.5, 0.7, 0.2])
    assert grouped_auc(labels, scores, np.array(list("aabbbc"))) == pytest.approx((2 * 1 + 3 * 0.25) / 5)
    assert grouped_auc(labels, scores, np.arange(6)) is None


def test_quality():
    expected = {"auc": 1, "log_loss": -np.log(0.8 * 0.6) / 2, "calibration": 1.2}
    assert quality(np.array([1, 0]), np.array([0.8, 0.4])) == pytest.approx(expected)


def test_a_single_positives_ndcg_is_that_of_sorting_and_the_mean_over_ties():
    random, owners = np.random.default_rng(0), np.arange(600) // 20
    labels, scores = (np.arange(600) % 20 == 3) & (owners % 3 > 0), random.random(600)
    assert single_ndcgs(labels, scores, owners, 10) == pytest.approx(list_quality(labels, scores, owners, 10).ndcg)
    tied = single_ndcgs(np.array([0, 1, 0]), np.array([2.0, 1, 1]), np.zeros(3, int), 2)
    assert tied == pytest.approx([0.5 / np.log2(3)])
