"""The catalogue and the profiles over time, so that a row sees them as they were before it.

A column such as units sold would otherwise carry the labels of the rows that it is joined to.
"""

from collections.abc import Callable
from functools import cache, reduce
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dinflow.lake.manifest import Snapshot
from dinflow.training.data.window import Window

NO_ENTRIES = pa.table({"id": pa.array([], pa.string())})
ITEM_LEAVES = ["samples.list.element.item", "samples.list.element.negatives", "taken", "passed"]


class DatedTable(NamedTuple):
    newest: pa.Table = NO_ENTRIES
    earlier: tuple[pa.Table, ...] = ()
    """For each earlier period, oldest first, the entries that differ from the next's. One that is absent is null."""
    ends: tuple[int, ...] = ()
    """Of those periods, in epoch milliseconds."""


def dated_tables(window: Window) -> tuple[DatedTable, DatedTable]:
    """Read the items' and the users' tables over time. From the window's end on, the newest holds."""
    ids = cache(lambda: _ids(window))
    return _dated(window, window.items, lambda: ids()[0]), _dated(window, window.users, lambda: ids()[1])


def _dated(window: Window, snapshots: list[Snapshot], ids: Callable[[], pa.Array]) -> DatedTable:
    if not snapshots:
        return DatedTable()
    newest = window.lake.table(snapshots[-1].folder)
    if len(snapshots) == 1:
        return DatedTable(newest)

    def aligned(table: pa.Table) -> pa.Table:
        """Take a row for each id that the window meets, since a catalogue may be far larger."""
        inputs = table.drop_columns([name for name in ("id", "available") if name in table.column_names])
        return inputs.take(pc.index_in(ids(), table["id"])).append_column("id", ids())

    earlier, later = [], aligned(newest)
    for snapshot in reversed(snapshots[:-1]):
        own = aligned(window.lake.table(snapshot.folder))
        earlier.append(own.filter(_differ(own, later)))
        later = own
    ends = np.maximum.accumulate([min(following.known or 0, window.span.end) for _, following in pairwise(snapshots)])
    return DatedTable(newest, tuple(earlier[::-1]), tuple(ends.tolist()))


def _differ(one: pa.Table, other: pa.Table) -> pa.Array:
    def differs(name: str) -> pa.Array:
        left, right = (
            pc.binary_join(each[name], "\0") if name == "categories" else each[name] for each in (one, other)
        )
        return pc.coalesce(pc.not_equal(left, right), pc.xor(left.is_null(), right.is_null()))

    return reduce(pc.or_, map(differs, one.column_names))


def _ids(window: Window) -> tuple[pa.Array, pa.Array]:
    """The items and the users that the window's rows name."""
    items, users = set(), set()
    for rows in window.user_rows(["user_id", *ITEM_LEAVES]):
        samples = rows["samples"].flatten()
        behaviours = (rows[kind].flatten().field("item") for kind in ("taken", "passed"))
        named = pa.chunked_array([samples.field("item"), samples.field("negatives").flatten(), *behaviours])
        items.update(named.unique().to_pylist())
        users.update(rows["user_id"].to_pylist())
    return pa.array(sorted(items), pa.string()), pa.array(sorted(users), pa.string())
