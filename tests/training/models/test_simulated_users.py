"""Each architecture earns its place on simulated users who behave as its paper supposes.

An item has one of six categories and one of two styles. A history has one item of each category, in random order.
"""

import numpy as np
import pyarrow as pa
import pytest
from sklearn.metrics import roc_auc_score

from benchmarks.flat_set import as_requests, flat_settings
from dinflow.training.data.blocks import blocks
from dinflow.training.data.dated_tables import DatedTable
from dinflow.training.data.features import Features
from dinflow.training.data.id_counts import IdCounts
from dinflow.training.fit.learner import Learner

pytestmark = pytest.mark.slow

CATEGORIES, ITEMS, TEST_ROWS = 6, 120_000, 40_000


def category(items):
    return items // 2 % CATEGORIES


def style(items):
    return items % 2


def several_interests(history, candidates):
    """A user has a style of their own in each category."""
    return style(history[category(history) == category(candidates)[:, None]]) == style(candidates)


def order_matters(history, candidates):
    """A user wants more of a category only if they came to it from an item of the second style."""
    before = np.pad(style(history), [(0, 0), (1, 0)])[:, :-1]
    return before[category(history) == category(candidates)[:, None]] == 1


def aucs(wanted, click_rate, rows, models):
    random, count = np.random.default_rng(0), rows + TEST_ROWS
    order = random.random((count, CATEGORIES)).argsort(1)
    drawn = random.integers(ITEMS, size=order.shape)
    history, candidates = drawn + 2 * (order - category(drawn)), random.integers(ITEMS, size=count)
    odds = np.where(wanted(history, candidates), 19, 1)
    labels = random.random(count) < click_rate * odds / odds.mean()
    lists = pa.ListArray.from_arrays(np.arange(count + 1) * CATEGORIES, history.ravel())
    table = pa.table({"item": candidates, "label": labels * 1, "history_items": lists})
    train, test = as_requests(table[:rows]), as_requests(table[rows:])

    # Ids are too rare to learn, so a model must go by the features.
    settings, items = flat_settings({"min_count": 50}), np.arange(ITEMS)
    with_features = {"category": None, "features": {"category": "category", "style": "category"}}
    settings = settings.model_copy(update={"items": settings.items.model_copy(update=with_features)})
    columns = {"id": items, "feature_0": category(items), "feature_1": style(items)}
    catalogue, id_counts = (
        pa.table({name: values.astype(str) for name, values in columns.items()}),
        IdCounts([train], 0),
    )
    features = Features(settings, id_counts, DatedTable(catalogue), DatedTable(), None)
    for model in models:
        learner = Learner(model, features, id_counts, settings.training)
        for _ in range(2):
            learner.epoch(blocks([train], features))
        auc = roc_auc_score(labels[rows:], learner.predict(next(blocks([test], features))))
        print(model, click_rate, auc)
        yield auc


@pytest.mark.parametrize(("click_rate", "rows"), [(0.3, 50_000), (0.02, 250_000)])
def test_din_beats_the_base_model_on_users_with_several_interests(click_rate, rows):
    base, din = aucs(several_interests, click_rate, rows, ["base", "din"])
    assert din > base + 0.02


@pytest.mark.parametrize(("click_rate", "rows"), [(0.3, 50_000), pytest.param(0.02, 500_000, marks=pytest.mark.long)])
def test_dien_beats_din_where_order_matters(click_rate, rows):
    din, dien = aucs(order_matters, click_rate, rows, ["din", "dien"])
    assert dien > din + 0.02
