import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from dinflow.signals.item_counts import PRIOR_IMPRESSIONS, ItemCounts, smoothed

periods = st.integers(-5, 5)


@settings(max_examples=60, derandomize=True, deadline=None)
@given(
    st.lists(st.tuples(st.integers(1, 3), periods, st.integers(1, 9), st.integers(0, 9))), periods, st.integers(0, 9)
)
def test_a_range_sums_its_own_entries(entries, first, length):
    table = np.array(entries, int).reshape(-1, 4)
    counts, items = ItemCounts(table[:, 0], table[:, 1], table[:, 2:]), np.arange(1, 5)
    within = table[(first <= table[:, 1]) & (table[:, 1] < first + length)]
    expected = [within[within[:, 0] == item, 2:].sum(0).tolist() for item in items]
    assert counts.between(items, first, first + length).T.tolist() == expected


def test_a_rate_is_pulled_towards_the_mean_which_an_unseen_item_gets():
    counts, mean = ItemCounts(np.array([1]), np.array([0]), np.array([[9, 3]])), (3 + 1) / (9 + 2)
    rates = smoothed(counts.between(np.array([1, 2]), 0, 1), counts.mean_rate(0, 1))
    np.testing.assert_allclose(rates, [(3 + PRIOR_IMPRESSIONS * mean) / (9 + PRIOR_IMPRESSIONS), mean])
