"""Which categorical values have an input of their own. A value keeps its place from one version to the next."""

from typing import NamedTuple

import numpy as np

from dinflow.training.data.features import Features

ITEM_SLOTS, SIDE_SLOTS = 32, 24


class Slots(NamedTuple):
    """The categorical values that have an input, each as a field's number and a value."""

    item: tuple[tuple[int, str], ...] = ()
    side: tuple[tuple[int, str], ...] = ()

    def filled(self, features: Features) -> Slots:
        """Give the free places to the values that are commonest now."""

        def fill(taken: tuple[tuple[int, str], ...], fields: range, size: int) -> tuple[tuple[int, str], ...]:
            counted = [
                (-count, number, value)
                for number in fields
                for field in [features.fields[number]]
                for value, count in zip(field.ids, features.occurrences[field.unknown + 1 : field.end], strict=True)
            ]
            return tuple(dict.fromkeys([*taken, *((number, value) for _, number, value in sorted(counted)[:size])]))[
                :size
            ]

        first_side = len(features.item_fields)
        item = fill(self.item, range(1, first_side), ITEM_SLOTS)
        return Slots(item, fill(self.side, range(first_side, len(features.fields)), SIDE_SLOTS))

    def of_rows(self, features: Features) -> np.ndarray:
        """For each of the features' rows, its place among the item's or the side's slots, or -1."""
        places = np.full(len(features.occurrences), -1, np.int32)
        for kind in self:
            for place, (number, value) in enumerate(kind):
                field = features.fields[number]
                if value in field.ids:
                    places[field.unknown + 1 + field.ids.get_loc(value)] = place
        return places
