"""A replay memory that grows round by round, as the transitions job would build it from the log."""

import numpy as np

from dinflow.core.days import HOUR_MS
from dinflow.settings.drn import DrnSettings
from dinflow.signals.transitions import link_requests
from dinflow.simulator.site import CANDIDATES
from dinflow.simulator.site_log import Round
from dinflow.training.drn.memory import Memory


class Recorder:
    def __init__(self, settings: DrnSettings) -> None:
        self._gone_after = settings.gone_after_hours * HOUR_MS
        self._columns: dict[str, np.ndarray] = {}
        self._count = 0

    def add(self, round: Round, places: np.ndarray, clicks: np.ndarray) -> None:
        states, actions = round.features
        outcomes = np.full(actions.shape[:2], np.nan, np.float32)
        np.put_along_axis(outcomes, places, clicks, 1)
        self._append(
            states=states.astype(np.float16),
            actions=actions.astype(np.float16),
            clicks=outcomes,
            users=round.visits.users,
            times=round.visits.times,
        )

    def memory(self, now: int) -> Memory:
        own = {name: column[: self._count] for name, column in self._columns.items()}
        following, activeness = link_requests(own["users"], own["times"], now, self._gone_after)
        return Memory(
            states=own["states"],
            starts=np.arange(self._count) * CANDIDATES,
            sizes=np.full(self._count, CANDIDATES),
            following=following,
            activeness=activeness,
            actions=own["actions"].reshape(self._count * CANDIDATES, -1),
            clicks=own["clicks"].ravel(),
        )

    def _append(self, **columns: np.ndarray) -> None:
        end = self._count + len(columns["times"])
        for name, values in columns.items():
            kept = self._columns.get(name, values[:0])
            if end > len(kept):
                # Doubling, since joining all rounds for each major update would cost more than the update.
                self._columns[name] = kept = np.resize(kept, (2 * end, *values.shape[1:]))
            kept[self._count : end] = values
        self._count = end
