import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from dinflow.training.data.batches import Shape, batches
from dinflow.training.data.blocks import Block
from dinflow.training.data.requests import Histories


def histories(lengths):
    items = np.arange(1, lengths.sum() + 1)
    return Histories(items, items * 10, np.cumsum(lengths) - lengths, lengths)


@settings(derandomize=True, deadline=None)
@given(
    st.lists(st.tuples(st.integers(0, 6), st.integers(0, 3)), min_size=1, max_size=40),
    st.sampled_from([Shape(8, ((1, 12), (1, 5))), Shape(8, ((6, 2), (1, 5))), Shape(5, ((6, 4), (1, 20)))]),
)
def test_every_request_comes_once_with_its_whole_history_in_order(lengths, shape):
    taken, passed = map(histories, np.array(lengths).T)
    ids = np.arange(1, len(lengths) + 1)
    block = Block(ids[:, None], ids[:, None], ids, ids, ids, ids[:, None], ids[:, None], (taken, passed))
    seen = []
    for chosen, batch, labels in batches(block, shape, np.arange(len(ids))[::-1]):
        seen += chosen.tolist()
        assert batch.histories[0].items.shape == shape.grids[0]
        assert labels.ravel().tolist() == [*ids[chosen], *[0] * (shape.requests - len(chosen))]
        for place, request in enumerate(chosen):
            for grid, source in zip(batch.histories, block.histories, strict=True):
                own = (grid.requests == place) & (grid.items > 0)
                start = source.starts[request]
                assert grid.items[own].tolist() == source.items[start : start + source.lengths[request]].tolist()
                assert (grid.times[own] == grid.items[own] * 10).all()
                steps, lanes = np.nonzero(own)
                assert len(grid.items) == 1 or (len(set(lanes)) <= 1 and (np.diff(steps) == 1).all())
    assert sorted(seen) == list(range(len(ids)))
