"""A replay memory that grows round by round, as the transitions job would build it from the log."""

import numpy as np

from dinflow.core.days import HOUR_MS
from dinflow.settings.drn import Drn
from dinflow.signals import transitions as activeness
from dinflow.simulator.site import CANDIDATES
from dinflow.simulator.site_log import Round
from dinflow.training.drn.memory import GONE, UNKNOWN, Memory


class Recorder:
    def __init__(self, settings: Drn) -> None:
        self._gone_after = settings.gone_after_hours * HOUR_MS
        self._columns: dict[str, np.ndarray] = {}
        self._count = 0
        self._last_request: dict[int, int] = {}

    def add(self, round: Round, places: np.ndarray, clicks: np.ndarray) -> None:
        (states, actions), users, times = round.features, round.visits.users.tolist(), round.visits.times
        outcomes = np.full(actions.shape[:2], np.nan, np.float32)
        np.put_along_axis(outcomes, places, clicks, 1)
        numbers = np.arange(self._count, self._count + len(users))
        self._append(
            states=states.astype(np.float16),
            actions=actions.astype(np.float16),
            clicks=outcomes,
            times=times,
            levels=np.full(len(users), activeness.AT_FIRST_VISIT),
            following=np.full(len(users), UNKNOWN),
        )
        previous = np.array([self._last_request.get(user, -1) for user in users])
        self._last_request.update(zip(users, numbers.tolist(), strict=True))
        previous, numbers = previous[previous >= 0], numbers[previous >= 0]
        times, levels = self._columns["times"], self._columns["levels"]
        levels[numbers] = activeness.after_return(levels[previous], times[numbers] - times[previous])
        self._columns["following"][previous] = numbers

    def memory(self, now: int) -> Memory:
        own = {name: column[: self._count] for name, column in self._columns.items()}
        gone = (own["following"] == UNKNOWN) & (own["times"] + self._gone_after <= now)
        left_at = activeness.faded(own["levels"], self._gone_after)
        return Memory(
            states=own["states"],
            starts=np.arange(self._count) * CANDIDATES,
            sizes=np.full(self._count, CANDIDATES),
            following=np.where(gone, GONE, own["following"]),
            activeness=np.where(gone, left_at, own["levels"][own["following"]]),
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
