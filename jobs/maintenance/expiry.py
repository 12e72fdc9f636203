"""Which of the lake's days retention removes. Needs no Spark."""

from datetime import date, timedelta
from typing import NamedTuple

from dinflow.core.errors import InputError
from dinflow.jobs.plan.freshness import chained_fingerprints, reading_stamp
from dinflow.lake.manifest import Manifest
from dinflow.settings import Settings


class Expiry(NamedTuple):
    days: list[date]
    horizon: date
    """The first day that stays."""
    spared: list[date]
    """Old enough to go, but the newest day's training reads them."""


def expiry(settings: Settings, manifest: Manifest, trained: date | None) -> Expiry:
    """Choose the days to remove. Age counts from the newest trained day, so a halted pipeline loses none."""
    built = [day for day in manifest.built_days() if trained and day <= trained]
    if not settings.retention.days or not built:
        return Expiry([], manifest.horizon, [])
    if (
        manifest.stamps.get("events") != reading_stamp(settings)
        or chained_fingerprints(manifest, settings) != manifest.days
    ):
        raise InputError("The settings have changed since the lake was built. Bring it up to date first: dinflow run")
    wanted = built[-1] - timedelta(days=settings.retention.days - 1)
    needed = manifest.training_days(built[-1], max(settings.training.window_events, settings.drn.replay_events))[1][0]
    horizon = min(day for day in built if day >= min(wanted, needed))
    return Expiry([day for day in built if day < horizon], horizon, [day for day in built if horizon <= day < wanted])
