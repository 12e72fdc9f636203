"""DRN's transitions: each request leads to the same user's next, and activeness, from 0 to 1, rises with returns.

The formulas take NumPy's arrays or Spark's columns. Spark's job is tested against `link_requests`.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

AT_FIRST_VISIT = 0.5
DECAY = 1.2e-5  # a second
GAIN = 0.32  # at each return; one return a day holds the level steady
GONE, UNKNOWN = -1, -2
"""In place of a next request: the user has left, or may yet come back."""


def faded(level: Any, milliseconds: Any, exp: Callable[..., Any] = np.exp) -> Any:
    return level * exp(milliseconds * (-DECAY / 1000))


def after_return(
    level: Any, milliseconds: Any, exp: Callable[..., Any] = np.exp, least: Callable[..., Any] = np.minimum
) -> Any:
    return least(faded(level, milliseconds, exp) + GAIN, 1.0)


def link_requests(users: np.ndarray, times: np.ndarray, now: int, gone_after: float) -> tuple[np.ndarray, np.ndarray]:
    """For each request: the place of the next one, and the activeness there or when the user came to count as gone."""
    order = np.lexsort((times, users))
    same_user = users[order[1:]] == users[order[:-1]]
    following = np.where(times + gone_after <= now, GONE, UNKNOWN)
    following[order[:-1][same_user]] = order[1:][same_user]
    levels, current = np.full(len(times), AT_FIRST_VISIT), order[np.append(True, ~same_user)]
    while len(previous := current[following[current] >= 0]):
        current = following[previous]
        levels[current] = after_return(levels[previous], times[current] - times[previous])
    return following, np.select(
        [following >= 0, following == GONE], [levels[following], faded(levels, gone_after)], np.nan
    )
