"""The GRU with an attentional update gate. With an attention of 1 throughout, it is the plain GRU.

u = sigmoid(Wu i + Uu h + bu),  r = sigmoid(Wr i + Ur h + br),  c = tanh(Wc i + r * Uc h + bc)
h' = (1 - a * u) * h + a * u * c

AGRU is the same with u = 1. AIGRU is the plain GRU on the input a * i.
"""

from collections.abc import Callable, Sequence
from typing import Any

import keras
import tensorflow as tf

from dinflow.training.layers.perceptron import dense

WIDE_OPEN = 1e4  # a bias at which a gate's sigmoid is exactly 1

# One tensor each for u, r and c. Joined in one, XLA runs a step four times slower.
Gates = Sequence[tf.Tensor]


class Augru(keras.layers.Layer):
    def __init__(self, size: int, variant: str = "augru") -> None:
        super().__init__()
        self.variant = variant
        self.projection = dense(size, 3 * size)
        self.recurrent = self.add_weight(shape=(size, 3 * size), initializer="orthogonal")

    def call(self, inputs: tf.Tensor, attention: tf.Tensor, continues: tf.Tensor, training: bool = False) -> tf.Tensor:
        """Gives the states, [steps, lanes, candidates, size].

        `inputs` is [steps, lanes, size] and `attention` [steps, lanes, candidates]. `continues` is
        [steps, lanes], and 0 where a history begins, so that several can follow each other down a lane.
        """
        shares = [tf.tensordot(inputs, kernel, 1)[:, :, None] for kernel in tf.split(self.projection.kernel, 3, -1)]
        attention, biases = attention[..., None], tf.split(self.projection.bias, 3)
        if self.variant == "aigru":
            shares, attention = [share * attention for share in shares], tf.ones_like(attention)
        elif self.variant == "agru":
            biases[0] += WIDE_OPEN
        projected = [share + bias for share, bias in zip(shares, biases, strict=True)]
        scan = _differentiable_scan if training else _scan
        return scan(projected, tf.split(self.recurrent, 3, -1), attention, continues[..., None, None])


def _gates(projected: Gates, kernels: Gates, state: tf.Tensor) -> tuple[tf.Tensor, ...]:
    update_back, reset_back, recalled = (tf.tensordot(state, kernel, 1) for kernel in kernels)
    reset = tf.sigmoid(projected[1] + reset_back)
    return tf.sigmoid(projected[0] + update_back), reset, tf.tanh(projected[2] + reset * recalled), recalled


def _scan(projected: Gates, kernels: Gates, attention: tf.Tensor, continues: tf.Tensor) -> tf.Tensor:
    def advance(state: tf.Tensor, step: tuple[Any, ...]) -> tf.Tensor:
        step_input, weight, keep = step
        previous = state * keep
        update, _, proposal, _ = _gates(step_input, kernels, previous)
        return tf.ensure_shape(previous + weight * update * (proposal - previous), start.shape)

    start = tf.zeros_like(attention[0]) * kernels[0][0]
    return tf.scan(advance, (projected, attention, continues), start)


@tf.custom_gradient
def _differentiable_scan(
    projected: Gates, kernels: Gates, attention: tf.Tensor, continues: tf.Tensor
) -> tuple[tf.Tensor, Callable[[tf.Tensor], tuple[Any, ...]]]:
    """Scan with a hand-written gradient, in which only the state's part goes step by step."""
    states = _scan(*tf.nest.map_structure(tf.stop_gradient, (projected, kernels, attention, continues)))

    def backward(upstream: tf.Tensor) -> tuple[Any, ...]:
        previous = tf.concat([tf.zeros_like(states[:1]), states[:-1]], 0) * continues
        update, reset, proposal, recalled = _gates(projected, kernels, previous)
        by_update = attention * (proposal - previous) * update * (1 - update)
        by_proposal = attention * update * (1 - tf.square(proposal))
        by_reset = by_proposal * recalled * reset * (1 - reset)
        by_recurrent = [by_update, by_reset, by_proposal * reset]
        transposed = [tf.transpose(kernel) for kernel in kernels]

        def retreat(later: tf.Tensor, step: tuple[Any, ...]) -> tf.Tensor:
            direct, slopes, kept, keep = step
            total = direct + later
            through = [tf.tensordot(total * slope, kernel, 1) for slope, kernel in zip(slopes, transposed, strict=True)]
            return (total * kept + tf.add_n(through)) * keep

        steps = (tf.convert_to_tensor(upstream), by_recurrent, 1 - attention * update, continues)
        carried = tf.scan(retreat, steps, tf.zeros_like(states[0]), reverse=True)
        total = upstream + tf.concat([carried[1:], tf.zeros_like(carried[:1])], 0)
        by_inputs = [total * slope for slope in (by_update, by_reset, by_proposal)]
        if projected[0].shape[2] == 1:
            by_inputs = [tf.reduce_sum(gradient, 2, keepdims=True) for gradient in by_inputs]
        return (
            by_inputs,
            [tf.tensordot(previous, total * slope, [[0, 1, 2], [0, 1, 2]]) for slope in by_recurrent],
            tf.reduce_sum(total * update * (proposal - previous), -1, keepdims=True),
            None,
        )

    return states, backward
