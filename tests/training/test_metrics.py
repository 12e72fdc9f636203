import numpy as np
import pytest

from dinflow.training.metrics import grouped_auc, quality


def test_gauc_weighs_users_by_their_rows_and_leaves_out_those_with_one_label():
    labels, scores = np.array([1, 0, 1, 0, 0, 1]), np.array([0.9, 0.1, 0.5, 0.5, 0.7, 0.2])
    assert grouped_auc(labels, scores, np.array(list("aabbbc"))) == pytest.approx((2 * 1 + 3 * 0.25) / 5)
    assert grouped_auc(labels, scores, np.arange(6)) is None


def test_quality():
    expected = {"auc": 1, "log_loss": -np.log(0.8 * 0.6) / 2, "calibration": 1.2}
    assert quality(np.array([1, 0]), np.array([0.8, 0.4])) == pytest.approx(expected)
