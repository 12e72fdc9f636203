import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dinflow.signals.candidates import CandidateSource
from dinflow.signals.top_k import with_popularity


def source(pairs, unavailable=()):
    users, items = (pa.array([pair[n] for pair in pairs], pa.string()) for n in (0, 1))
    table = pa.table({"user_id": users, "item_id": items, "time": pa.array(range(len(pairs)), pa.int64())})
    return CandidateSource(table, frozenset(unavailable))


def test_a_rare_item_is_gathered_for_those_who_took_its_companion():
    hits = [(f"u{n}", f"hit{n % 5}") for n in range(100)]
    candidates = source([("ann", "tent"), ("ann", "stove"), *hits])
    assert "stove" in candidates.gather(["tent"], ["tent"], 4)[0]
    assert all(item.startswith("hit") for item in candidates.gather(["unknown"], [], 4)[0])


def test_popularity_fades():
    old, new = ([(f"u{n}", item) for n in range(count)] for item, count in (("old", 9000), ("new", 3000)))
    assert source(old + new).popular(2) == ["new", "old"]


ids = st.sampled_from("abcdefgh")


@settings(max_examples=60, derandomize=True, deadline=None)
@given(st.lists(st.tuples(st.sampled_from("uvw"), ids), max_size=25), st.sets(ids), st.lists(ids), st.integers(1, 9))
def test_it_gives_as_many_allowed_items_as_there_are(pairs, unavailable, taken, count):
    items, shares = source(pairs, unavailable).gather(taken, taken, count)
    allowed = {item for _, item in pairs} - unavailable - set(taken)
    assert set(items) <= allowed
    assert len(set(items)) == len(items) == len(shares) == min(count, len(allowed))


def test_sampled_scores_get_their_popularity_back():
    assert with_popularity(np.array([0.5, 81 / 82]), np.array([0.4, 0.1])) == pytest.approx([0.4, 0.3])
