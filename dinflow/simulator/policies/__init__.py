"""The policies that are compared, by name."""

from collections.abc import Callable
from functools import partial

from dinflow.simulator.policies.din import GreedyDin
from dinflow.simulator.policies.linucb import LinUcb
from dinflow.simulator.policies.policy import Policy, Popular
from dinflow.simulator.policies.q_learning import Drn, EpsilonGreedy, QLearning

POLICIES: dict[str, Callable[..., Policy]] = {
    "random": Policy,
    "popular": Popular,
    "linucb": LinUcb,
    "din": GreedyDin,
    "dn": partial(QLearning, discount=0, activeness_weight=0),
    "ddqn": partial(QLearning, activeness_weight=0),
    "ddqn_u": QLearning,
    "ddqn_u_eg": EpsilonGreedy,
    "drn": Drn,
}
