import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dinflow.settings.drn import DrnSettings
from dinflow.training.drn.minor_update import MinorUpdate


def duel(weights=(1.0,), seed=0, **changes):
    return MinorUpdate(np.array(weights), DrnSettings(**changes), np.random.default_rng(seed))


@settings(max_examples=40, derandomize=True, deadline=None)
@given(st.integers(1, 12), st.integers(1, 15), st.integers(0, 99))
def test_a_list_holds_distinct_candidates(width, top, seed):
    scores = np.random.default_rng(seed).integers(3, size=(2, 5, width))
    chosen, by_explorer = duel(seed=seed).interleave(*scores, top)
    assert chosen.shape == by_explorer.shape == (5, min(top, width))
    assert all(len(set(row)) == len(row) and set(row) <= set(range(width)) for row in chosen.tolist())


def test_higher_ranks_are_likelier_in_the_list_that_gives_the_slot():
    scores = np.tile(np.arange(10.0), (20_000, 1))
    chosen, by_explorer = duel().interleave(-scores, scores, 1)
    chances = np.arange(1.0, 11) ** -3 / (np.arange(1.0, 11) ** -3).sum()
    for picks in (chosen[~by_explorer], 9 - chosen[by_explorer]):
        np.testing.assert_allclose(np.bincount(picks, minlength=10) / len(picks), chances, atol=0.01)


@pytest.mark.parametrize(("noises", "share"), [((0, 0), 0.5), ((0.3, 0.3), 0.5), ((5, 0), 0.64)])
def test_equal_rankers_share_the_credit_although_users_favour_the_top(noises, share):
    random = np.random.default_rng(1)
    appeal = random.random((40_000, 20))
    chosen, by_explorer = duel().interleave(*(appeal + noise * random.normal(size=appeal.shape) for noise in noises), 5)
    clicks = random.random(chosen.shape) < np.take_along_axis(appeal, chosen, 1) * 0.6 ** np.arange(5)
    assert by_explorer[clicks].mean() == pytest.approx(share, abs=0.01)


def test_it_climbs_a_known_objective_and_its_weights_do_not_grow():
    random, best = np.random.default_rng(0), np.array([2, 2, 0.2, 0.2])
    minor = duel(np.ones(4), explore=0.5, exploit=0.1, duel_clicks=1)

    def closeness():
        return minor.weights @ best / np.linalg.norm(minor.weights) / np.linalg.norm(best)

    before = closeness()
    for _ in range(600):
        items = random.normal(size=(200, 20, 4))
        chosen, by_explorer = minor.interleave(items @ minor.weights, items @ minor.explorer, 3)
        minor.credit(minor.duel, by_explorer[np.take_along_axis(items @ best, chosen, 1) > 4])
    assert (before < 0.8, closeness() > 0.97) == (True, True)
    # The update as the paper prints it would multiply them by 1.1 at each win.
    assert minor.wins > 100
    # Some must grow and others shrink to get there, so it is their geometric mean that stays near 1.
    assert 0.5 < np.exp(np.log(minor.weights).mean()) < 2


def test_only_a_won_duel_of_this_explorer_moves_the_weights():
    minor = duel(duel_clicks=4)
    minor.credit(0, np.array([True, True, False, False]))
    minor.credit(0, np.ones(9, bool))
    minor.credit(1, np.ones(3, bool))
    assert (minor.duel, minor.weights[0]) == (1, 1)
    explorer = minor.explorer[0]
    minor.credit(1, np.zeros(1, bool))
    assert (minor.duel, minor.weights[0]) == (2, pytest.approx(1 + 0.05 * (explorer - 1)))
    assert 0 < abs(explorer - 1) <= 0.1
