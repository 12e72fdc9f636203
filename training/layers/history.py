"""A batch's packed behaviours, and the reductions over each request's share of them."""

import tensorflow as tf

from dinflow.training.data.batches import Batch, Behaviours

GAP_BUCKETS = 32
HALF_LIVES = (60.0, 3_600.0, 86_400.0, 2_592_000.0)  # a minute, an hour, a day and a month, in seconds


class History:
    """Flat over the slots of the grid. `real` is 0 in an empty slot, and so is `vectors`."""

    def __init__(self, batch: Batch, behaviours: Behaviours, vectors: tf.Tensor) -> None:
        self.grid = behaviours
        self.items, times, self.requests = (tf.reshape(part, [-1]) for part in behaviours)
        self.real = tf.cast(self.items > 0, tf.float32)[:, None]
        self.vectors = vectors * self.real
        self.pairs = self.real * tf.cast(tf.gather(batch.candidates, self.requests) > 0, tf.float32)
        self.seconds_ago = tf.cast(tf.maximum(tf.gather(batch.times, self.requests) - times, 0), tf.float32) / 1000
        self._request_count = tf.shape(batch.candidates)[0]

    def total(self, values: tf.Tensor) -> tf.Tensor:
        """[slots, ...] to [requests, ...]"""
        return tf.math.unsorted_segment_sum(values, self.requests, self._request_count)

    def mean(self) -> tf.Tensor:
        return self.total(self.vectors) / tf.maximum(self.total(self.real), 1)

    def softmax(self, scores: tf.Tensor) -> tf.Tensor:
        """[slots, candidates], normalised over each request's history."""
        scores = tf.where(self.real > 0, scores, -1e30)
        peak = tf.math.unsorted_segment_max(tf.stop_gradient(scores), self.requests, self._request_count)
        raised = tf.exp(scores - tf.gather(peak, self.requests)) * self.real
        return raised / tf.maximum(tf.gather(self.total(raised), self.requests), 1e-9)

    def gaps(self) -> tf.Tensor:
        """[slots, GAP_BUCKETS]: the time to the request on a scale of doublings, shared by the two nearest."""
        doublings = tf.math.log1p(self.seconds_ago) / tf.math.log(2.0)
        return tf.nn.relu(1 - tf.abs(doublings[:, None] - tf.range(GAP_BUCKETS, dtype=tf.float32))) * self.real

    def recent_counts(self) -> tf.Tensor:
        """[requests, 1 + len(HALF_LIVES)]: the number of behaviours, and the same as they fade."""
        faded = tf.pow(0.5, self.seconds_ago[:, None] / HALF_LIVES)
        return self.total(tf.concat([self.real, faded * self.real], -1))
