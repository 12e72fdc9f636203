"""A model version's vocabularies, with the catalogue and the profiles encoded by them."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from sklearn.preprocessing import StandardScaler

from dinflow.core.arrays import runs
from dinflow.settings import Settings
from dinflow.settings.data import Users
from dinflow.training.data.dated_tables import DatedTable
from dinflow.training.data.id_counts import IdCounts, observe
from dinflow.training.data.statistics import STATISTICS, ItemStatistics
from dinflow.training.data.vocabulary import Vocabulary

PADDING, UNLISTED = 0, 1
MAX_CATEGORIES = 8


@dataclass(frozen=True)
class Entities:
    """Items or users. Row 0 is padding and row 1 stands for an id that is not listed.

    After a row for each of `index` come entries as they were in earlier periods, the newest period first.
    """

    index: Vocabulary
    rows: np.ndarray  # [entities, categorical features], rows of the embedding table
    numbers: np.ndarray  # [entities, numeric features], NaN where missing
    scalers: list[StandardScaler]
    owners: np.ndarray  # [earlier entries]: whose each is
    periods: np.ndarray  # [earlier entries]: the last period in which it held
    period_ends: np.ndarray

    def ids(self) -> pa.Array:
        return pa.array([None, None, *self.index.ids], pa.string())


class Features:
    """A version's vocabularies. All categorical fields share one embedding table, each with its own rows."""

    def __init__(
        self,
        settings: Settings,
        id_counts: IdCounts,
        catalogue: DatedTable,
        profiles: DatedTable,
        statistics: ItemStatistics | None,
        counted: Iterable[str] = (),
    ) -> None:
        """`counted` are items to list although neither the catalogue nor the statistics may have them."""
        self._training, self.statistics, limits = settings.training, statistics, settings.samples
        self.candidates, self.statistics_size = settings.candidates, STATISTICS if statistics else 0
        passed = [limits.passed_history] if limits.passed_history and not settings.sampled else []
        self.history_limits = [limits.history, *passed]
        self.fields: list[Vocabulary] = []
        self.occurrences = np.ones(PADDING + 1, np.float32)
        """For each row of the table, the number of training samples whose candidate or context has it."""

        item_ids = self._field(id_counts.items)
        listed = [*item_ids.ids, *(statistics.items.ids if statistics else counted)]
        self.items, entries, shown = self._entities(settings.items, catalogue, id_counts.items, listed)
        id_rows = item_ids.encode(self.items.ids())
        self.item_id_rows = np.concatenate([id_rows, id_rows[self.items.owners]])
        self.item_categories = np.zeros((len(entries), 0), np.int32)
        if settings.items and settings.items.category:
            self.item_categories = self._categories(entries, shown)
        self.item_fields = self.fields.copy()
        """The id's, each categorical feature's, then the categories'."""
        self.users, _, _ = self._entities(settings.users, profiles, id_counts.users, [])
        kinds = list(settings.events.context.values())
        self.context_categories = {
            n: self._field(id_counts.categories[n]) for n, k in enumerate(kinds) if k == "category"
        }
        self.context_scalers = {n: id_counts.numbers[n] for n, kind in enumerate(kinds) if kind == "number"}

    def statistics_at(self, time: int) -> np.ndarray:
        """[items, statistics], as of the start of that time's day."""
        ids = self.items.ids()
        if self.statistics is None:
            return np.zeros((len(ids), 0), np.float32)
        return self.statistics.inputs(ids, np.full(len(ids), time))

    def _field(self, counts: Mapping[str, int]) -> Vocabulary:
        frequent = [value for value, count in counts.items() if count >= self._training.min_count]
        frequent.sort(key=lambda value: (-counts[value], value))
        vocabulary = Vocabulary(frequent[: self._training.max_vocabulary], unknown=len(self.occurrences))
        # The row of unknown ids also stands in for missing and hidden ones, so it counts as common.
        occurrences = [1 + sum(counts.values()), *(counts[value] for value in vocabulary.ids)]
        self.occurrences = np.concatenate([self.occurrences, occurrences], dtype=np.float32)
        self.fields.append(vocabulary)
        return vocabulary

    def _encoded(self, values: pa.Array, occurrences: np.ndarray) -> np.ndarray:
        counts = pd.Series(occurrences).groupby(values.to_numpy(zero_copy_only=False)).sum()
        return self._field(counts.to_dict()).encode(values)

    def _entities(
        self, source: Users | None, dated: DatedTable, counts: Mapping[str, int], also: Iterable[str]
    ) -> tuple[Entities, pa.Table, np.ndarray]:
        """Encode items or users. Also returns the table in their order, and how often training meets each."""
        listed = pd.Index(dated.newest["id"].to_pylist(), dtype=object)
        earlier = dated.earlier[::-1]
        index = Vocabulary({*listed, *also, *(own for each in earlier for own in each["id"].to_pylist())}, UNLISTED)
        places = np.concatenate([[-1, -1], listed.get_indexer(index.ids)])
        table = dated.newest.take(pa.array(places, mask=places < 0))
        table = pa.concat_tables([table, *earlier], promote_options="default")
        owners = index.encode(table["id"][index.end :].combine_chunks())
        periods = np.repeat(np.arange(len(earlier))[::-1], [len(each) for each in earlier])
        occurrences = np.array([0, 0, *(counts.get(known, 0) for known in index.ids)])
        occurrences = np.concatenate([occurrences, occurrences[owners]])
        rows, numbers = [], []
        for n, kind in enumerate(source.features.values() if source else []):
            column = table[f"feature_{n}"].combine_chunks()
            if kind == "category":
                rows.append(self._encoded(column, occurrences))
            else:
                numbers.append(column.to_numpy(zero_copy_only=False))
        scalers = [observe(StandardScaler(), column[occurrences > 0]) for column in numbers]
        encoded = columns(rows, len(table), np.int32), columns(numbers, len(table), np.float32)
        entities = Entities(index, *encoded, scalers, owners, periods, np.array(dated.ends, np.int64))
        return entities, table, occurrences

    def _categories(self, catalogue: pa.Table, occurrences: np.ndarray) -> np.ndarray:
        """Encode each item's categories, as a padded [items, most categories of an item]."""
        lists = pc.list_slice(catalogue["categories"].combine_chunks(), 0, MAX_CATEGORIES)
        lengths = lists.value_lengths().fill_null(0).to_numpy()
        owners = np.repeat(np.arange(len(lists)), lengths)
        grid = np.full((len(lists), lengths.max(initial=1)), PADDING, np.int32)
        grid[owners, runs(np.zeros_like(lengths), lengths)] = self._encoded(lists.flatten(), occurrences[owners])
        return grid


def columns(arrays: list[np.ndarray], length: int, dtype: type) -> np.ndarray:
    """Stack arrays as columns, [length, len(arrays)], also when there are none."""
    return np.array(arrays, dtype).reshape(len(arrays), length).T
