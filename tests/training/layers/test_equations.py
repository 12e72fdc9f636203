"""Each layer against a plain NumPy version of its equations."""

from itertools import combinations

import numpy as np
import pytest
import tensorflow as tf
from scipy.special import expit, softmax

from dinflow.training.layers.activation_unit import ActivationUnit
from dinflow.training.layers.augru import Augru
from dinflow.training.layers.bilinear_attention import BilinearAttention
from dinflow.training.layers.dice import Dice
from dinflow.training.layers.pair_attention import PairAttention
from dinflow.training.layers.prelu import Prelu
from dinflow.training.layers.row_adagrad import INITIAL_ACCUMULATOR, RowAdagrad
from dinflow.training.models.dien import auxiliary_loss


@pytest.fixture
def normal():
    random = np.random.default_rng(0)
    return lambda *shape: random.normal(size=shape).astype(np.float32)


def dice(values, alpha, mean, variance):
    p = expit((values - mean) / np.sqrt(variance + 1e-8))
    return p * values + (1 - p) * alpha * values


def evolve(variant, inputs, attention, continues, kernel, bias, recurrent):
    state, states = np.zeros((*attention.shape[1:], len(recurrent))), []
    for step, weight, keep in zip(inputs[:, :, None], attention[..., None], continues, strict=True):
        state = state * keep[:, None, None]
        xu, xr, xc = np.split((step * weight if variant == "aigru" else step) @ kernel + bias, 3, -1)
        hu, hr, hc = np.split(state @ recurrent, 3, -1)
        update = {"augru": weight * expit(xu + hu), "agru": weight, "aigru": expit(xu + hu)}[variant]
        state = (1 - update) * state + update * np.tanh(xc + expit(xr + hr) * hc)
        states.append(state)
    return np.array(states)


def assert_finite_differences(reference, values, upstream, gradients):
    for value, gradient in zip(values, gradients, strict=True):
        for place in np.ndindex(value.shape):
            before = (reference() * upstream).sum()
            value[place] += 1e-6
            assert gradient.numpy()[place] == pytest.approx(((reference() * upstream).sum() - before) / 1e-6, abs=1e-3)


def test_dice_trains_on_the_moments_of_real_rows_and_infers_with_their_average(normal):
    layer, alpha, first, second = Dice(3), normal(3), normal(6, 3), normal(6, 3)
    layer.alpha.assign(alpha)
    real = np.float32([[1], [1], [1], [1], [0], [0]])
    trained = layer(first, real, training=True)
    np.testing.assert_allclose(trained, dice(first, alpha, first[:4].mean(0), first[:4].var(0)), atol=1e-5)
    layer(second, real, training=True)
    layer(second * 99, real * 0, training=True)
    mean, variance = (first[:4].mean(0) + second[:4].mean(0)) / 2, (first[:4].var(0) + second[:4].var(0)) / 2
    np.testing.assert_allclose(layer(first, real), dice(first, alpha, mean, variance), atol=1e-5)


def test_the_activation_unit_is_a_perceptron_on_the_joined_inputs(normal):
    unit, candidates, behaviours, requests = (
        ActivationUnit(4, [5, 3], "dice"),
        normal(2, 3, 4),
        normal(5, 4),
        [0, 0, 1, 1, 1],
    )
    for variable in unit.trainable_variables:
        variable.assign(normal(*variable.shape))
    q, e = np.broadcast_arrays(candidates[requests], behaviours[:, None])
    expected = np.concatenate([q, e, q - e, q * e], -1) @ unit.first.kernel.numpy() + unit.first.bias.numpy()
    for activation, layer in zip(unit.rest.activations, unit.rest.projections, strict=True):
        expected = dice(expected, activation.alpha.numpy(), 0, 1) @ layer.kernel.numpy() + layer.bias.numpy()
    weights = unit(candidates, behaviours, tf.constant(requests), tf.ones([5, 3]))
    np.testing.assert_allclose(weights, expected[..., 0], atol=1e-4)


@pytest.mark.parametrize("variant", ["augru", "agru", "aigru"])
def test_interest_evolution_matches_its_equations_and_finite_differences(normal, variant):
    layer, upstream = Augru(3, variant), normal(5, 2, 2, 3)
    layer.projection.bias.assign(normal(9))
    inputs, attention = tf.Variable(normal(5, 2, 3)), tf.Variable(expit(normal(5, 2, 2)))
    continues = np.float32([[0, 0], [1, 1], [1, 0], [0, 1], [1, 1]])
    sources = [inputs, attention, layer.projection.kernel, layer.projection.bias, layer.recurrent]
    values = [source.numpy().astype(float) for source in sources]

    def reference():
        return evolve(variant, *values[:2], continues, *values[2:])

    with tf.GradientTape() as tape:
        states = layer(inputs + 0, attention + 0, continues, training=True)
    np.testing.assert_allclose(states, reference(), atol=1e-5)
    np.testing.assert_allclose(layer(inputs + 0, attention + 0, continues), reference(), atol=1e-5)
    assert_finite_differences(reference, values, upstream, tape.gradient(states, sources, tf.constant(upstream)))


def test_dices_gradient_goes_through_the_batchs_moments(normal):
    layer, inputs, real = Dice(3), tf.Variable(normal(6, 3)), np.float32([[1], [1], [1], [1], [0], [0]])
    layer.alpha.assign(normal(3))
    values, upstream = [source.numpy().astype(float) for source in (inputs, layer.alpha)], normal(6, 3) * real
    with tf.GradientTape() as tape:
        result = layer(inputs + 0, real, training=True)
    gradients = tape.gradient(result, [inputs, layer.alpha], tf.constant(upstream))
    assert_finite_differences(
        lambda: dice(*values, values[0][:4].mean(0), values[0][:4].var(0)), values, upstream, gradients
    )


def test_prelu_scales_only_what_is_negative():
    layer = Prelu(2)
    layer.alpha.assign([0.5, -1])
    np.testing.assert_allclose(layer(tf.constant([[-2.0, -2], [3, 0]]), tf.ones([2, 1])), [[-1, 2], [3, 0]])


def test_bilinear_attention_is_h_w_q(normal):
    layer, candidates, interests, requests = BilinearAttention(4), normal(2, 3, 4), normal(5, 4), [0, 0, 1, 1, 1]
    expected = np.einsum("th,hq,tcq->tc", interests, layer.kernel.numpy(), candidates[requests])
    np.testing.assert_allclose(
        layer(candidates, interests, tf.constant(requests), tf.ones([5, 3])), expected, atol=1e-5
    )


def test_pair_attention_takes_its_softmax_over_the_pairs(normal):
    layer, fields = PairAttention(4, 3, 0), list(normal(4, 5, 4))
    for variable in layer.trainable_variables:
        variable.assign(normal(*variable.shape))
    products = np.stack([first * second for first, second in combinations(fields, 2)], 1)
    hidden = np.maximum(products @ layer.hidden.kernel.numpy() + layer.hidden.bias.numpy(), 0)
    pooled = (softmax(hidden @ layer.weigh.kernel.numpy(), 1) * products).sum(1)
    np.testing.assert_allclose(layer(fields), pooled @ layer.project.kernel.numpy()[:, 0], atol=1e-4)


def test_the_auxiliary_loss_averages_over_real_steps_only(normal):
    interests, following, followed = normal(2, 2, 3), normal(2, 2, 3), np.float32([[1, 1], [0, 1]])
    h, e = interests[followed > 0], following[followed > 0]
    expected = -np.log(expit((h * e).sum(1))) - np.log(1 - expit((h * np.roll(e, -1, 0)).sum(1)))
    loss = auxiliary_loss(*map(tf.constant, (interests, following, followed)))
    assert float(loss) == pytest.approx(expected.mean(), 1e-5)


def test_adagrad_moves_only_the_given_rows():
    table = tf.Variable(tf.zeros([3, 2]))
    optimiser = RowAdagrad(table, 0.1, np.ones(3), 0)
    for _ in range(2):
        optimiser.apply(tf.constant([1]), table[1:2], tf.constant([[3.0, -3.0]]))
    moved = 0.3 / np.sqrt(9 + INITIAL_ACCUMULATOR) + 0.3 / np.sqrt(18 + INITIAL_ACCUMULATOR)
    np.testing.assert_allclose(table, [[0, 0], [-moved, moved], [0, 0]], atol=1e-6)


def test_mini_batch_aware_regularisation_decays_a_batchs_rows_by_their_counts():
    table = tf.Variable(tf.ones([3, 1]))
    RowAdagrad(table, 0.1, np.array([1, 100, 1]), 0.01).apply(tf.constant([0, 1]), table[:2], tf.zeros([2, 1]))
    gradients = np.array([0.01 / 1, 0.01 / 100, 0])
    np.testing.assert_allclose(table[:, 0], 1 - 0.1 * gradients / np.sqrt(gradients**2 + INITIAL_ACCUMULATOR), 1e-6)
