"""DRN's measure of how active a user is, from 0 to 1. It takes NumPy's arrays, or Spark's columns."""

from collections.abc import Callable
from typing import Any

import numpy as np

AT_FIRST_VISIT = 0.5
DECAY = 1.2e-5  # a second
GAIN = 0.32  # at each return; one return a day holds the level steady


def faded(level: Any, milliseconds: Any, exp: Callable[..., Any] = np.exp) -> Any:
    return level * exp(milliseconds * (-DECAY / 1000))


def after_return(
    level: Any, milliseconds: Any, exp: Callable[..., Any] = np.exp, least: Callable[..., Any] = np.minimum
) -> Any:
    return least(faded(level, milliseconds, exp) + GAIN, 1.0)
