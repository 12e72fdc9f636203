"""Keep Python's share of a training step small: a step takes only a few milliseconds."""

from collections.abc import Callable
from typing import Any

import tensorflow as tf


class TracedFunction:
    """Traces a function once, for the first call's shapes. `tf.function` checks types at every call."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self._function = function
        self._graph: Any = None

    def __call__(self, *arguments: Any) -> Any:
        flat = [tf.constant(value) for value in tf.nest.flatten(arguments)]
        if self._graph is None:
            function = tf.function(
                lambda *values: self._function(*tf.nest.pack_sequence_as(arguments, values)), autograph=False
            )
            self._graph = function.get_concrete_function(*flat)
            self._types = [output.dtype for output in self._graph.outputs]
        # Calling the graph itself would check and cast each argument, which is a quarter of a small model's step.
        results = tf.raw_ops.StatefulPartitionedCall(
            args=flat + self._graph.captured_inputs, Tout=self._types, f=self._graph
        )
        return tf.nest.pack_sequence_as(self._graph.structured_outputs, results) if self._types else None
