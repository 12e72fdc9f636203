"""Which entry of the catalogue, or of the profiles, a request of a given time sees."""

import numpy as np
import tensorflow as tf

from dinflow.training.data.features import UNLISTED, Entities

LAST_KEY = np.iinfo(np.int64).max


class Timeline(tf.Module):
    def __init__(self, entities: Entities) -> None:
        super().__init__()
        self._count, self._ends = entities.index.end, tuple(entities.period_ends.tolist())
        self._periods = 1 + len(self._ends)
        self.has_past = bool(len(entities.owners))
        if self.has_past:
            keys = entities.owners.astype(np.int64) * self._periods + entities.periods
            order = np.argsort(keys)
            self._keys = shrinkable(np.append(keys[order], LAST_KEY))
            self._places = shrinkable(np.append(self._count + order, 0).astype(np.int32))

    def listed(self, numbers: tf.Tensor) -> tf.Tensor:
        """Replace the numbers of ids that are not listed, which match only themselves, by UNLISTED."""
        return tf.where(numbers < self._count, numbers, UNLISTED)

    def entries(self, numbers: tf.Tensor, times: tf.Tensor) -> tf.Tensor:
        """Places in the entities' tables. `times` broadcasts to `numbers`."""
        listed = self.listed(numbers)
        if not self.has_past:
            return listed
        owners = tf.cast(listed, tf.int64)
        wanted = owners * self._periods + _sorted_places(tf.constant(self._ends, tf.int64), times, "right")
        # An earlier entry holds in its own period, and back to the owner's one before it.
        found = _sorted_places(self._keys, wanted, "left")
        return tf.where(tf.gather(self._keys, found) // self._periods == owners, tf.gather(self._places, found), listed)

    def drop_before(self, time: int, tables: list[tf.Variable]) -> None:
        """Forget the entries that only earlier requests see."""
        if not self.has_past:
            return
        keys = self._keys.numpy()
        kept = (keys % self._periods >= np.searchsorted(self._ends, time, "right")) | (keys == LAST_KEY)
        self._keys.assign(keys[kept])
        self._places.assign(self._places.numpy()[kept])
        for table in tables:
            table.assign(table[: self._count + kept.sum() - 1])


def shrinkable(values: np.ndarray) -> tf.Variable:
    """Make a variable whose length may change. A constant of this size would be copied into every graph."""
    return tf.Variable(values, trainable=False, shape=[None, *values.shape[1:]])


def _sorted_places(ordered: tf.Tensor, values: tf.Tensor, side: str) -> tf.Tensor:
    return tf.reshape(tf.searchsorted(ordered, tf.reshape(values, [-1]), side, tf.int64), tf.shape(values))
