"""The time up to which a major update learns, and whether the lake has its transitions. Needs no Spark."""

from datetime import date

from dinflow.core.days import day_end, day_start, moment_text
from dinflow.core.errors import InputError
from dinflow.core.fingerprint import fingerprint
from dinflow.jobs.plan.day_choice import WantedDays, choose_days
from dinflow.jobs.plan.freshness import chained_fingerprints, is_up_to_date
from dinflow.lake.manifest import Day, Manifest
from dinflow.settings import Settings


def cutoff_of(days: dict[date, Day], settings: Settings, day: date | None, until: int | None) -> int:
    """Choose the cutoff: `until`, or else the end of the day, by default the log's last complete one."""
    if until is None:
        return day_end(choose_days(days, WantedDays(None, day, for_training=False), settings)[-1], settings.timezone)
    if not days or day_start(min(days), settings.timezone) >= until:
        raise nothing_before(until, settings)
    return until


def nothing_before(cutoff: int, settings: Settings) -> InputError:
    moment = moment_text(cutoff, settings.timezone)
    return InputError(f"Too few transitions: the log has no event before {moment}. Name a later time.")


def transitions_stamp(manifest: Manifest, settings: Settings, cutoff: int) -> str:
    days, drn = chained_fingerprints(manifest, settings), settings.drn
    last = max(day for day in days if day_start(day, settings.timezone) < cutoff)
    return fingerprint(days[last].fingerprint, manifest.final_until(cutoff), drn.replay_events, drn.gone_after_hours)


def cutoff_if_fresh(settings: Settings, manifest: Manifest, day: date | None, until: int | None) -> int | None:
    """The cutoff if the lake already has its transitions, else None."""
    if not is_up_to_date(settings, manifest):
        return None
    cutoff = cutoff_of(manifest.retained_days(), settings, day, until)
    wanted = cutoff, transitions_stamp(manifest, settings, cutoff)
    return cutoff if wanted in ((each.cutoff, each.stamp) for each in manifest.transitions) else None
