"""Keep Python's share of a training step small: a step takes only a few milliseconds."""

from collections.abc import Callable
from typing import Any

import tensorflow as tf


class Traced:
    """A graph for arguments shaped as the first call's. `tf.function` would work out their types at every call."""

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
        return self._graph(*flat)
