"""A batch's packed behaviours, and the reductions over each request's share of them."""

import math

import tensorflow as tf

from dinflow.training.data.batches import Batch, Behaviours
from dinflow.training.layers.embedding import len_of

GAP_BUCKETS = 16
POSITION_BUCKETS = 8
RECENCY_SIZE = GAP_BUCKETS + POSITION_BUCKETS


class History:
    """One kind of behaviours, flat over the grid's slots. `real` and `vectors` are 0 in an empty slot."""

    def __init__(self, batch: Batch, behaviours: Behaviours, vectors: tf.Tensor, keys: tf.Tensor) -> None:
        self.grid, self.keys, self._request_count = behaviours, keys, len_of(batch.candidates)
        # For one request a plain sum does, which XLA fuses with what it sums.
        self._alone = batch.candidates.shape[0] == 1
        items, times, self.requests = (tf.reshape(part, [-1]) for part in behaviours)
        self.real = tf.cast(items > 0, tf.float32)[:, None]
        self.vectors = vectors * self.real
        self.pairs = self.real * tf.cast(self.spread(batch.candidates) > 0, tf.float32)
        self.lengths = self.total(self.real)
        self.seconds_ago = tf.cast(tf.maximum(self.spread(batch.times) - times, 0), tf.float32)[:, None] / 1000
        # A history runs along one axis of the grid, so the sum of both indices counts along it.
        steps, lanes = (tf.range(tf.shape(behaviours.items)[axis], dtype=tf.float32) for axis in (0, 1))
        place = tf.reshape(steps[:, None] + lanes, [-1, 1]) * self.real
        self.position = self.spread(self.peak(place)) - place
        """[slots, 1]: 0 for a request's newest behaviour."""

    def spread(self, values: tf.Tensor) -> tf.Tensor:
        """Give each slot its request's values: [requests, ...] to [slots, ...]."""
        return tf.gather(values, self.requests)

    def total(self, values: tf.Tensor) -> tf.Tensor:
        """Sum over each request's slots: [slots, ...] to [requests, ...]."""
        if self._alone:
            return tf.reduce_sum(values, 0, keepdims=True)
        return tf.math.unsorted_segment_sum(values, self.requests, self._request_count)

    def peak(self, values: tf.Tensor) -> tf.Tensor:
        return tf.math.unsorted_segment_max(values, self.requests, self._request_count)

    def summary(self) -> tf.Tensor:
        """[requests, size]: the sum over the root of the length, so that its noise is the same at any length."""
        return self.total(self.vectors) * tf.math.rsqrt(tf.maximum(self.lengths, 1))

    def softmax(self, scores: tf.Tensor) -> tf.Tensor:
        """[slots, candidates], normalised over each request's history."""
        scores = tf.where(self.real > 0, scores, -1e30)
        raised = tf.exp(scores - self.spread(self.peak(tf.stop_gradient(scores)))) * self.real
        return raised / tf.maximum(self.spread(self.total(raised)), 1e-9)

    def recency(self) -> tf.Tensor:
        """[slots, RECENCY_SIZE]: how long ago, and how many behaviours ago."""
        scales = [_buckets(self.seconds_ago, 4, GAP_BUCKETS), _buckets(self.position, 2, POSITION_BUCKETS)]
        return tf.concat(scales, -1) * self.real


def split_slots(batch: Batch, vectors: tf.Tensor, keys: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor, list[History]]:
    """From [slots, size]: the candidates' vectors and keys, [requests, candidates, size], and each history."""

    def parts(slots: tf.Tensor) -> list[tf.Tensor]:
        sizes = [tf.size(batch.candidates), *(tf.size(kind.items) for kind in batch.histories)]
        candidates, *others = tf.split(slots, sizes)
        return [tf.reshape(candidates, [*tf.unstack(tf.shape(batch.candidates)), slots.shape[-1]]), *others]

    (candidates, *behaviours), (candidate_keys, *own_keys) = parts(vectors), parts(keys)
    kinds = zip(batch.histories, behaviours, own_keys, strict=True)
    return candidates, candidate_keys, [History(batch, *kind) for kind in kinds]


def _buckets(values: tf.Tensor, base: int, count: int) -> tf.Tensor:
    """Bucket on a logarithmic scale, sharing each value between two buckets so that they learn together."""
    place = tf.minimum(tf.math.log1p(values) / math.log(base), count - 1)
    return tf.nn.relu(1 - tf.abs(place - tf.range(count, dtype=tf.float32)))
