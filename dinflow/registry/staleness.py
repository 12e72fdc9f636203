"""How old a champion is, and whether that is a problem."""

import time
from typing import NamedTuple

from dinflow.core.days import DAY_MS
from dinflow.lake.manifest import Manifest
from dinflow.registry.versions import EXTERNAL, Version
from dinflow.settings import Settings


class Age(NamedTuple):
    days: float
    problem: str | None


def age_of(champion: Version, manifest: Manifest, settings: Settings) -> Age:
    """Measure a champion's age: since its training, or behind the lake's newest day if that is more."""
    since_training = (time.time() * 1000 - champion.created) / DAY_MS
    behind = (manifest.samples[-1].last_day - champion.day).days if manifest.samples else 0
    days, last = round(max(since_training, behind, 0), 4), max(manifest.days, default=champion.day)
    if champion.day > last and champion.model != EXTERNAL:
        # The gate skips every version of an earlier day.
        return Age(days, f"The champion, {champion}, learned days after the lake's last, {last}. Roll it back.")
    if days <= settings.schedule.stale_days:
        return Age(days, None)
    cause = f"is {behind} days behind the lake" if behind > since_training else f"was trained {days:.1f} days ago"
    return Age(days, f"The champion, {champion}, is stale: it {cause}. See why no newer version was promoted.")
