"""The GRU with an attentional update gate. With an attention of 1 throughout, it is the plain GRU.

u = sigmoid(Wu i + Uu h + bu),  r = sigmoid(Wr i + Ur h + br),  c = tanh(Wc i + r * Uc h + bc)
h' = (1 - a * u) * h + a * u * c

AGRU is the same with u = 1. AIGRU is the plain GRU on the input a * i.
"""

from collections.abc import Callable

import keras
import tensorflow as tf

from dinflow.training.layers.perceptron import dense

WIDE_OPEN = 1e4  # a bias at which a gate's sigmoid is exactly 1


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
        projected = tf.tensordot(inputs, self.projection.kernel, 1)[:, :, None]
        attention, bias = attention[..., None], self.projection.bias
        if self.variant == "aigru":
            projected, attention = projected * attention, tf.ones_like(attention)
        elif self.variant == "agru":
            bias = bias + tf.repeat([WIDE_OPEN, 0, 0], self.recurrent.shape[0])
        scan = _differentiable_scan if training else _scan
        kernel = tf.convert_to_tensor(self.recurrent)
        return scan(projected + bias, kernel, attention, continues[..., None, None])


def _gates(projected: tf.Tensor, kernel: tf.Tensor, state: tf.Tensor) -> tuple[tf.Tensor, ...]:
    update_in, reset_in, proposal_in = tf.split(projected, 3, -1)
    update_back, reset_back, recalled = tf.split(tf.tensordot(state, kernel, 1), 3, -1)
    reset = tf.sigmoid(reset_in + reset_back)
    return tf.sigmoid(update_in + update_back), reset, tf.tanh(proposal_in + reset * recalled), recalled


def _scan(projected: tf.Tensor, kernel: tf.Tensor, attention: tf.Tensor, continues: tf.Tensor) -> tf.Tensor:
    def advance(state: tf.Tensor, step: tuple[tf.Tensor, ...]) -> tf.Tensor:
        step_input, weight, keep = step
        previous = state * keep
        update, _, proposal, _ = _gates(step_input, kernel, previous)
        return tf.ensure_shape(previous + weight * update * (proposal - previous), start.shape)

    start = tf.zeros_like(attention[0]) * kernel[:, 0]
    return tf.scan(advance, (projected, attention, continues), start)


@tf.custom_gradient
def _differentiable_scan(
    projected: tf.Tensor, kernel: tf.Tensor, attention: tf.Tensor, continues: tf.Tensor
) -> tuple[tf.Tensor, Callable[[tf.Tensor], tuple[tf.Tensor | None, ...]]]:
    """Only the state's gradient has to go step by step; all else is done for all steps at once."""
    states = _scan(*map(tf.stop_gradient, (projected, kernel, attention, continues)))

    def backward(upstream: tf.Tensor) -> tuple[tf.Tensor | None, ...]:
        previous = tf.concat([tf.zeros_like(states[:1]), states[:-1]], 0) * continues
        update, reset, proposal, recalled = _gates(projected, kernel, previous)
        by_update = attention * (proposal - previous) * update * (1 - update)
        by_proposal = attention * update * (1 - tf.square(proposal))
        by_reset = by_proposal * recalled * reset * (1 - reset)
        by_recurrent = tf.concat([by_update, by_reset, by_proposal * reset], -1)
        transposed = tf.transpose(kernel)

        def retreat(later: tf.Tensor, step: tuple[tf.Tensor, ...]) -> tf.Tensor:
            direct, slopes, kept, keep = step
            total = direct + later
            return (total * kept + tf.tensordot(tf.concat([total] * 3, -1) * slopes, transposed, 1)) * keep

        steps = (tf.convert_to_tensor(upstream), by_recurrent, 1 - attention * update, continues)
        carried = tf.scan(retreat, steps, tf.zeros_like(states[0]), reverse=True)
        total = upstream + tf.concat([carried[1:], tf.zeros_like(carried[:1])], 0)
        tripled = tf.concat([total] * 3, -1)
        by_input = tripled * tf.concat([by_update, by_reset, by_proposal], -1)
        return (
            tf.reduce_sum(by_input, 2, keepdims=True) if projected.shape[2] == 1 else by_input,
            tf.tensordot(previous, tripled * by_recurrent, [[0, 1, 2], [0, 1, 2]]),
            tf.reduce_sum(total * update * (proposal - previous), -1, keepdims=True),
            None,
        )

    return states, backward
