import numpy as np
import pytest

from dinflow.settings.drn import DrnSettings
from dinflow.signals.transitions import GONE, UNKNOWN
from dinflow.training.drn.major_update import MajorUpdate
from dinflow.training.drn.memory import Memory
from dinflow.training.drn.network import AVERAGE_CANDIDATES, Choices, DuelingNetwork


def two_rooms(*more):
    """Each request has both actions as candidates, and shows one: (state, action, click, next request, activeness).

    In the hall, the bait is clicked and the user leaves; the door is not, but leads to the garden.
    In the garden, the first action is clicked and the user stays; the second is not, and the user leaves.
    """
    rows = [(0, 0, 1, GONE, 0.2), (0, 1, 0, 2, 1), (1, 0, 1, 2, 1), (1, 1, 0, GONE, 0.2), *more]
    state, action, click, following, activeness = map(np.array, zip(*rows, strict=True))
    clicks = np.where(np.eye(2)[action] == 1, click[:, None], np.nan).astype(np.float32).ravel()
    states, actions = np.eye(2, dtype=np.float32)[state], np.tile(np.eye(2, dtype=np.float32), (len(rows), 1))
    return Memory(states, 2 * np.arange(len(rows)), np.full(len(rows), 2), following, activeness, actions, clicks)


def learned(memory, **settings):
    network = DuelingNetwork(memory.states, memory.actions, [16, 16])
    update = MajorUpdate(network, network.initial_weights(0), DrnSettings(learning_rate=0.005, **settings), 0)
    update.replay(memory, np.arange(len(memory.states)), 1200, 64)
    return network(update.weights, memory.choices(np.array([0, 2]))[0]).numpy()


@pytest.mark.parametrize(
    ("discount", "weight", "values"),
    [
        (0, 0, [1, 0, 1, 0]),
        (0.4, 0, [1, 0.4 / 0.6, 1 / 0.6, 0]),
        (0.6, 0, [1, 1.5, 2.5, 0]),  # now the door beats the bait
        (0.4, 0.5, [1.1, 0.5 + 0.4 * 2.5, 2.5, 0.1]),
    ],
)
def test_the_q_values_of_a_problem_solved_by_hand(discount, weight, values):
    assert learned(two_rooms(), discount=discount, activeness_weight=weight) == pytest.approx(values, abs=0.03)


def test_the_end_of_the_data_is_not_the_end_of_a_user():
    cut_off = [(1, 0, 1, UNKNOWN, np.nan)] * 4
    assert learned(two_rooms(*cut_off), activeness_weight=0)[2] == pytest.approx(1 / 0.6, abs=0.03)


@pytest.fixture
def problem():
    random = np.random.default_rng(0)
    states, actions = (random.normal(size=shape).astype(np.float32) for shape in ((20, 3), (120, 4)))
    network = DuelingNetwork(states, actions, [8])
    weights = [5 * network.initial_weights(seed) for seed in (1, 2)]
    return network, Choices(states, actions, np.repeat(np.arange(20, dtype=np.int32), 6)), weights


def test_the_learning_network_chooses_and_the_target_network_judges(problem):
    network, following, (learning, target) = problem
    update = MajorUpdate(network, learning, DrnSettings(), 0)
    update.target.assign(target)
    chooser, judge = (network(weights, following).numpy().reshape(20, 6) for weights in (learning, target))
    goes_on, activeness = np.arange(20) % 4 > 0, np.linspace(0, 1, 20, dtype=np.float32)
    future = update.future(activeness, following, goes_on).numpy()
    np.testing.assert_allclose(
        future, 0.05 * activeness + 0.4 * goes_on * judge[range(20), chooser.argmax(1)], atol=1e-5
    )
    assert (chooser.argmax(1) != judge.argmax(1)).any()


def test_the_advantage_is_centred_over_each_requests_candidates(problem):
    network, choices, (weights, _) = problem
    values = network(weights, choices).numpy()
    shifted = weights.copy()
    shifted[-1] += 7  # the advantage's last bias
    np.testing.assert_allclose(network(shifted, choices), values, atol=1e-5)

    def alone(actions):
        return network(weights, Choices(choices.states[:1], actions, np.zeros(len(actions), np.int32))).numpy()

    np.testing.assert_allclose(alone(choices.actions[:6]), values[:6], atol=1e-5)
    average = np.tile(network.scale_actions.moments[0], (AVERAGE_CANDIDATES, 1))
    with_average = alone(np.concatenate([choices.actions[:6], average]))
    mean = (with_average.sum() + AVERAGE_CANDIDATES * with_average[-1]) / (6 + 2 * AVERAGE_CANDIDATES)
    assert mean == pytest.approx(alone(average[:1])[0], abs=1e-5)
    assert alone(choices.actions[:1]) != pytest.approx(alone(choices.actions[1:2]), abs=1e-3)
