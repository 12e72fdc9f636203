"""The reductions over a history against plain loops, on seeded random requests."""

import numpy as np
import pytest
import tensorflow as tf
from scipy.special import softmax

from dinflow.training.data.batches import Batch, Behaviours
from dinflow.training.layers import counters
from dinflow.training.layers.history import GAP_BUCKETS, History

NOW, LIMIT, REQUESTS = 10**10, 4, 6


@pytest.fixture(params=range(3))
def random(request):
    return np.random.default_rng(request.param)


def draw_keys(random, *shape):
    """An id, one feature and two distinct categories; -1 is unknown."""
    singles = random.integers(-1, 3, (*shape, 2))
    return np.concatenate([singles, random.random((*shape, 4)).argsort(-1)[..., :2] - 1], -1).astype(np.int32)


def draw_history(random):
    """The layer, and for each request its behaviours' ages in seconds and their keys, oldest first."""
    lengths = random.integers(0, LIMIT + 1, REQUESTS)
    ages = [np.sort(np.round(10 ** random.uniform(0, 6, length)))[::-1] for length in lengths]
    keys = [draw_keys(random, length) for length in lengths]
    columns = np.ones(lengths.sum()), NOW - 1000 * np.concatenate(ages), np.repeat(range(REQUESTS), lengths)
    types = np.int32, np.int64, np.int32
    grid = Behaviours(*(np.pad(column, (0, 2))[None].astype(kind) for column, kind in zip(columns, types, strict=True)))
    batch = Batch(tf.ones([REQUESTS, 2], tf.int32), None, None, np.full(REQUESTS, NOW), None, None, (grid,))
    slots = np.pad(np.concatenate(keys), [(0, 2), (0, 0)], constant_values=-1)
    return History(batch, grid, tf.ones([len(slots), 1]), tf.constant(slots)), ages, keys


def with_balance(taken, passed):
    taken, passed = np.array(taken), np.array(passed)
    return np.concatenate([np.log1p(taken) / 2, np.log1p(passed) / 2, (taken - passed) / (taken + passed + 1)], -1)


def test_activity_counts_only_as_far_back_as_both_kinds_reach(random):
    layers, ages, _ = zip(draw_history(random), draw_history(random), strict=True)
    for kinds, result in zip(zip(*ages, strict=True), counters.activity(layers, (LIMIT, LIMIT)), strict=True):
        reach = min((kind.max() for kind in kinds if len(kind) == LIMIT), default=np.inf)
        counts = [[sum(kind <= reach), *(sum(0.5 ** (kind / life)) for life in counters.HALF_LIVES)] for kind in kinds]
        np.testing.assert_allclose(result, with_balance(*counts), atol=1e-3)


def test_matches_count_shared_ids_features_and_categories(random):
    def count(history, wanted):
        categories, totals = {*wanted[2:]} - {-1}, np.zeros(6)
        for newer, own in enumerate(history[::-1]):
            shared = [*((own[:2] == wanted[:2]) & (own[:2] >= 0)), len(categories & {*own[2:]}) / len(categories)]
            totals += np.outer([1, 0.5 ** (newer / counters.HALF_LIFE_IN_BEHAVIOURS)], shared).ravel()
        return totals

    layers, _, keys = zip(draw_history(random), draw_history(random), strict=True)
    candidates = draw_keys(random, REQUESTS, 2)
    result = counters.matches(layers, tf.constant(candidates), 2).numpy()
    for request, candidate in np.ndindex(REQUESTS, 2):
        expected = with_balance(*(count(kind[request], candidates[request, candidate]) for kind in keys))
        np.testing.assert_allclose(result[request, candidate], expected, atol=1e-3)


def test_the_softmax_is_over_each_requests_own_behaviours(random):
    history, ages, _ = draw_history(random)
    scores = random.normal(0, 30, (len(history.real), 2)).astype(np.float32)
    *parts, padding = np.split(scores, np.cumsum([len(each) for each in ages]))
    expected = [*(softmax(part, 0) for part in parts if len(part)), 0 * padding]
    np.testing.assert_allclose(history.softmax(tf.constant(scores)), np.concatenate(expected), atol=1e-6)


def test_recency_places_the_gap_and_the_position_on_logarithmic_scales(random):
    history, ages, _ = draw_history(random)
    gaps, positions = np.split(history.recency().numpy()[:-2], [GAP_BUCKETS], 1)
    newer = np.concatenate([np.arange(len(each))[::-1] for each in ages])
    np.testing.assert_allclose(gaps @ range(GAP_BUCKETS), np.log1p(np.concatenate(ages)) / np.log(4), atol=1e-4)
    np.testing.assert_allclose(positions @ range(positions.shape[1]), np.log2(1 + newer), atol=1e-4)
