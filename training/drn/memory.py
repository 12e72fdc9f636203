"""The replay memory: requests as features, with what followed each."""

from dataclasses import dataclass, replace

import numpy as np

from dinflow.core.arrays import runs
from dinflow.training.drn.network import Choices


@dataclass(frozen=True)
class Memory:
    states: np.ndarray  # [requests, state size]
    starts: np.ndarray  # [requests]: where each one's candidates begin
    sizes: np.ndarray
    following: np.ndarray
    """[requests]: the same user's next request, or GONE, or UNKNOWN while the user may yet come back."""
    activeness: np.ndarray
    """[requests]: at that next request, or when the user came to count as gone."""
    actions: np.ndarray  # [candidates, action size]
    clicks: np.ndarray
    """[candidates]: 1 or 0, and NaN for one that was not shown."""

    def with_lists(self, requests: np.ndarray, sizes: np.ndarray, actions: np.ndarray, clicks: np.ndarray) -> Memory:
        """Give these requests other candidates, which lie end to end."""
        own_starts, own_sizes = self.starts.copy(), self.sizes.copy()
        own_starts[requests], own_sizes[requests] = len(self.clicks) + np.cumsum(sizes) - sizes, sizes
        actions, clicks = np.concatenate([self.actions, actions]), np.concatenate([self.clicks, clicks])
        return replace(self, starts=own_starts, sizes=own_sizes, actions=actions, clicks=clicks)

    def choices(self, requests: np.ndarray) -> tuple[Choices, np.ndarray]:
        """Gather these requests' states and actions, and their clicks."""
        sizes = self.sizes[requests]
        rows, owners = runs(self.starts[requests], sizes), np.repeat(np.arange(len(requests), dtype=np.int32), sizes)
        return Choices(self.states[requests], self.actions[rows], owners), self.clicks[rows]
