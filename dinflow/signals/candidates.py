"""A few hundred items worth scoring for a user: what is popular now, and what others took beside the user's own."""

from collections.abc import Collection, Sequence
from datetime import date, timedelta

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from dinflow.lake.manifest import Manifest
from dinflow.lake.storage import Lake
from dinflow.settings import Settings

NEWEST_POSITIVES = 300_000
# Age counts in positives, not in hours, so that one rule suits a news site and a sparse log of ratings.
POPULARITY_FADE, PAIR_FADE = 1_000, 30_000
PAIR_REACH = 5  # positives of one user that are at most so far apart make a pair
NEIGHBOURS = 40
SEEDS = 10  # the user's newest positives, whose neighbours are gathered
NO_EVENTS = pa.schema({"user_id": pa.string(), "item_id": pa.string(), "time": pa.int64()}).empty_table()


class CandidateSource:
    def __init__(self, positives: pa.Table, unavailable: frozenset[str]) -> None:
        """`positives` has user_id, item_id and time."""
        order = [("time", "descending"), ("item_id", "ascending"), ("user_id", "ascending")]
        newest = positives.take(pc.sort_indices(positives, order)[:NEWEST_POSITIVES])
        items, self.items = pd.factorize(newest["item_id"].to_numpy())
        self._numbers, self.unavailable = {item: number for number, item in enumerate(self.items)}, unavailable
        available = np.array([item not in unavailable for item in self.items], bool)
        weights = np.bincount(items, _faded(np.arange(len(items)), POPULARITY_FADE))
        self._shares = weights / weights.sum()
        by_popularity = np.argsort(-weights, kind="stable")
        self._popular = by_popularity[available[by_popularity]]
        self._neighbours, self._strengths = _neighbours(pd.factorize(newest["user_id"].to_numpy())[0], items, available)

    def popular(self, count: int) -> list[str]:
        return list(self.items[self._popular[:count]])

    def gather(self, taken: Sequence[str], excluded: Collection[str], count: int) -> tuple[list[str], np.ndarray]:
        """The items, and each one's share of the recent positives. `taken` is oldest first."""
        seeds, left_out = self._known(taken[-SEEDS:]), self._known(excluded)
        near, places = np.unique(self._neighbours[seeds].ravel(), return_inverse=True)
        strongest = near[np.argsort(-np.bincount(places, self._strengths[seeds].ravel()), kind="stable")]
        strongest = strongest[(strongest >= 0) & ~np.isin(strongest, left_out)][: count // 2]
        popular = self._popular[: count + len(left_out)]
        chosen = np.concatenate(
            [popular[~np.isin(popular, [*left_out, *strongest])][: count - len(strongest)], strongest]
        )
        return self.items[chosen].tolist(), self._shares[chosen]

    def _known(self, items: Collection[str]) -> list[int]:
        return [self._numbers[item] for item in items if item in self._numbers]


def candidate_source(lake: Lake, manifest: Manifest, settings: Settings, day: date) -> CandidateSource:
    """Build the source as of the day's end. The batch job and the service both get theirs here."""
    first = manifest.first_day_holding(NEWEST_POSITIVES, day + timedelta(days=1))
    events = pa.concat_tables(
        [NO_EVENTS, *lake.positives(manifest, NO_EVENTS.column_names, first, day)], promote_options="default"
    )
    # An anonymous id is many people, whose items do not go together.
    users, anonymous = events["user_id"], pa.array(settings.events.anonymous, pa.string())
    visits = pc.binary_join_element_wise(users, events["time"].cast(pa.string()), "")
    events = events.set_column(0, "user_id", pc.if_else(pc.is_in(users, anonymous), visits, users))
    # An item that the newest catalogue does not list is available.
    unavailable = (lake.table(each.folder, ~pc.field("available"), ["id"])["id"] for each in manifest.items[-1:])
    return CandidateSource(events, frozenset(item for ids in unavailable for item in ids.to_pylist()))


def _faded(ages: np.ndarray, scale: int) -> np.ndarray:
    return np.asarray((1 + ages / scale) ** -2)


def _neighbours(users: np.ndarray, items: np.ndarray, available: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """[items, NEIGHBOURS] twice: the items most often taken beside each, or -1, and their shares of its pairs."""
    by_user = np.argsort(users, kind="stable")
    gaps = range(1, 1 + PAIR_REACH)
    newer, older = np.concatenate([by_user[:-gap] for gap in gaps]), np.concatenate([by_user[gap:] for gap in gaps])
    paired = (users[newer] == users[older]) & (items[newer] != items[older])
    newer, older = newer[paired], older[paired]
    own, other = np.concatenate([newer, older]), np.concatenate([older, newer])
    pairs = pd.DataFrame({"own": items[own], "other": items[other], "weight": _faded(other, PAIR_FADE)})
    totals = pairs[available[items[other]]].groupby(["own", "other"], as_index=False).sum()
    best = totals.sort_values("weight", ascending=False, kind="stable").groupby("own").head(NEIGHBOURS)
    places = best["own"].to_numpy(), best.groupby("own").cumcount().to_numpy()
    neighbours, strengths = (
        np.full((len(available), NEIGHBOURS), -1, np.int32),
        np.zeros((len(available), NEIGHBOURS), np.float32),
    )
    neighbours[places], strengths[places] = (
        best["other"],
        best["weight"] / best.groupby("own")["weight"].transform("sum"),
    )
    return neighbours, strengths
