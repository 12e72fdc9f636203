"""The check before each training."""

from datetime import date

from dinflow.core.bad_days import refuse_bad_days
from dinflow.core.lake import Lake
from dinflow.core.registry import CHAMPION, Registry


def check_days(registry: Registry, last: date) -> None:
    """Raises InputError with the figures of any bad day up to `last`."""
    refuse_bad_days(registry.settings, Lake.of(registry.settings).manifest(), registry.alias(CHAMPION), last)
