"""The workers that TF_CONFIG names, and what they exchange, through MultiWorkerMirroredStrategy.

Each holds a whole model and applies the same update. The variables are its own and not the strategy's, whose
optimisers would pass over the whole embedding table at each step.
"""

import json
from typing import Any

import numpy as np
import tensorflow as tf

from dinflow.core.errors import InputError


class WorkerGroup:
    def __init__(self) -> None:
        """Join the other workers. This must come before any other use of TensorFlow."""
        tf.config.set_visible_devices(tf.config.get_visible_devices("GPU")[:1], "GPU")
        try:
            self._strategy = tf.distribute.MultiWorkerMirroredStrategy()
        except (ValueError, KeyError, TypeError, AttributeError) as error:
            raise InputError(
                f"Cannot use TF_CONFIG ({error}). Write it as "
                '{"cluster": {"worker": ["a:2222", "b:2222"]}, "task": {"type": "worker", "index": 0}}'
            ) from error
        self.size: int = self._strategy.num_replicas_in_sync
        own = self._strategy.experimental_distribute_values_from_function(lambda place: place.replica_id_in_sync_group)
        self.rank = int(self._strategy.experimental_local_results(own)[0])
        self._gather = tf.function(self._concatenated, [tf.TensorSpec([None], tf.int32)], autograph=False)

    def summed(self, values: list[tf.Tensor]) -> list[tf.Tensor]:
        """Sum tensors over the workers, in one exchange."""
        flat = tf.concat([tf.reshape(value, [-1]) for value in values], 0)
        total = self._strategy.run(lambda: tf.distribute.get_replica_context().all_reduce("SUM", tf.identity(flat)))
        parts = tf.split(total, [value.shape.num_elements() for value in values])
        return [tf.reshape(part, value.shape) for part, value in zip(parts, values, strict=True)]

    def rows_of_each(self, rows: tf.Tensor, gradients: tf.Tensor) -> list[tuple[tf.Tensor, tf.Tensor]]:
        """Every worker's rows of the table, with their gradients."""
        # As whole numbers, so that one exchange carries who sent what, exactly.
        labels = tf.stack([tf.fill(tf.shape(rows), self.rank), tf.cast(rows, tf.int32)], 1)
        everyones = self._concatenated(tf.concat([labels, tf.bitcast(gradients, tf.int32)], 1))
        parts = tf.dynamic_partition(everyones, everyones[:, 0], self.size)
        return [(part[:, 1], tf.bitcast(part[:, 2:], tf.float32)) for part in parts]

    def broadcast(self, value: Any) -> Any:
        """Give every worker the JSON value of worker 0. All must call this together."""
        text = b"" if self.rank else json.dumps(value).encode()
        return json.loads(
            self._gather(np.frombuffer(text, np.uint8).astype(np.int32)).numpy().astype(np.uint8).tobytes()
        )

    def dismiss(self) -> None:
        if not self.rank:
            self.broadcast(None)

    def _concatenated(self, values: tf.Tensor) -> tf.Tensor:
        # The copy gives the tensor a device, which the exchange needs.
        return self._strategy.run(lambda: tf.distribute.get_replica_context().all_gather(tf.identity(values), 0))
