import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dinflow.core.arrays import id_hashes
from dinflow.signals.retrieval import SOURCES
from dinflow.signals.rules import most_popular, strongest_rule
from dinflow.signals.top_k import with_popularity
from dinflow.signals.values import NAMES, SIZE
from tests.signals.logs import signals_of


def positives(pairs, **options):
    return signals_of([(user, item, time, 1) for time, (user, item) in enumerate(pairs)], **options)


def retrieved(signals, taken, count, least=0):
    moment = signals.at("me", taken, [0] * len(taken), 0)
    return moment.retrieved(count, np.sort(id_hashes(taken)), least).ids


HITS = [(f"u{n}", f"hit{n % 5}") for n in range(100)]


def test_a_rare_item_is_retrieved_for_those_who_took_its_companion():
    signals = positives([("ann", "tent"), ("ann", "stove"), *HITS])
    items, bits = signals.at("me", ["tent"], [0], 0).retrieve(4, id_hashes(["tent"]))
    (own,) = bits[items == signals.items.find(["stove"])]
    assert [name for n, name in enumerate(SOURCES) if own >> n & 1] == ["covisits", "covisits_lately", "similar_users"]
    assert all(item.startswith("hit") for item in retrieved(signals, ["unknown"], 4))


def test_the_items_of_an_anonymous_id_do_not_go_together():
    signals = positives([("guest", "tent"), ("guest", "stove"), *HITS], anonymous=["guest"])
    assert "stove" not in retrieved(signals, ["tent"], 4)


def test_popularity_fades():
    old, new = ([(f"u{n}", item) for n in range(count)] for item, count in (("old", 9000), ("new", 3000)))
    assert most_popular(positives(old + new), 2) == ["new", "old"]


def test_a_list_is_filled_from_beyond_the_horizons():
    signals = positives([("ann", "forgotten"), *((f"u{n}", "hit") for n in range(60_000))])
    assert (retrieved(signals, [], 5), retrieved(signals, [], 5, least=2)) == (["hit"], ["hit", "forgotten"])


ids = st.sampled_from("abcdefgh")


@settings(max_examples=60, derandomize=True, deadline=None)
@given(st.lists(st.tuples(st.sampled_from("uvw"), ids), max_size=25), st.sets(ids), st.lists(ids), st.integers(1, 9))
def test_it_gives_as_many_allowed_items_as_there_are(pairs, unavailable, taken, count):
    items = retrieved(positives(pairs, unavailable=unavailable), taken, count)
    allowed = {item for _, item in pairs} - unavailable - set(taken)
    assert set(items) <= allowed
    assert len(set(items)) == len(items) == min(count, len(allowed))


def test_the_strongest_rule_is_the_one_that_fits_the_log():
    random = np.random.default_rng(0)
    pairs = [(f"u{n}", f"{kind}{set_}") for n, set_ in enumerate(random.integers(80, size=900)) for kind in "ab"]
    assert strongest_rule(positives(pairs), sampled=True) == "covisits"
    crazes = [(f"u{n}", f"i{n // 100 * 8 + random.integers(8)}") for n in range(3_000)]
    assert strongest_rule(positives(crazes), sampled=True) == "popular_100"
    shown = [(f"u{n}", f"i{n % 20}", n, int(random.random() < n % 20 / 20)) for n in range(3_000)]
    assert strongest_rule(signals_of(shown), sampled=False).startswith("click_rate")


def test_the_scores_of_a_version_without_signals_get_their_popularity_back():
    values = np.zeros((2, SIZE))
    values[:, NAMES.index("share")] = 0.4, 0.1
    assert with_popularity(np.array([0.5, 81 / 82]), values) == pytest.approx([0.4, 0.3])
