"""The checks before each training."""

from datetime import date

from dinflow.core.errors import InputError
from dinflow.lake.forgotten import Forgotten
from dinflow.lake.storage import Lake
from dinflow.pipeline.bad_days import refuse_bad_days
from dinflow.registry.versions import CHAMPION, Registry
from dinflow.settings import Settings


def require_removals(settings: Settings) -> None:
    """Refuse to train if the lake still has excluded days or forgotten users, which only a build removes."""
    manifest = Lake.of(settings).manifest()
    if manifest.excluded != settings.excluded or Forgotten(settings).names() - manifest.forgettings.keys():
        raise InputError(
            "`quality.exclude` or the forgotten users have changed since the lake was built. "
            "Clear this run's Spark task with those downstream, or use `dinflow run`."
        )


def check_days(registry: Registry, last: date) -> None:
    """Raises InputError with the figures of any bad day up to `last`."""
    refuse_bad_days(registry.settings, Lake.of(registry.settings).manifest(), registry.alias(CHAMPION), last)
