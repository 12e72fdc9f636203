"""Tell a day that is far outside the log's own variation, from the manifest's counts alone."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from datetime import date
from statistics import median

from dinflow.core.days import DAY_MS
from dinflow.core.errors import InputError
from dinflow.core.manifest import Manifest
from dinflow.core.registry import Version
from dinflow.core.settings import Settings

FEWEST_DAYS, USUAL_DAYS, MOST_DAYS = 2, 28, 365
USUAL_EVENTS = 20_000  # a sparse log takes more days to show its variation
SPREADS = 5
ENOUGH_USERS = 30  # the rates of fewer are their own habits
LEAST_CHANGE = {"events": 200, "users": 100}  # so few more or fewer cannot bend a model
LAST_WEEK = 7
SHOWN_DAYS = 5


@dataclass(frozen=True)
class Figures:
    day: date
    events: int
    positives: int
    users: int
    new_users: float
    """The share of the events."""
    new_items: float

    @property
    def click_rate(self) -> float:
        return (self.positives + 0.5) / (self.events + 1)


def refuse_bad_days(settings: Settings, manifest: Manifest, champion: Version | None, last: date) -> None:
    """Every day up to `last` that the champion has not learned is checked, so none gets in with a later one."""
    if champion is None:
        return

    def vouched_for(day: date) -> bool:
        whole = settings.end_of(day) <= champion.until if champion.until > settings.start_of(day) else True
        learned = (
            day <= champion.day and whole and manifest.days[day].changed <= (champion.data_changed or champion.created)
        )
        return learned or day in settings.quality.accept

    def kept_share(day: date) -> float:
        return max(1 - sum(until - start for start, until in settings.excluded_on(day)) / DAY_MS, 0.01)

    days = [figures for figures in daily_figures(manifest) if figures.day <= last]
    if not (bad := bad_days(days, vouched_for, kept_share)):
        return
    told = [f"{day} is unlike the days before it: {'; '.join(faults)}." for day, faults in bad.items()]
    more = [f"So are {len(told) - SHOWN_DAYS} more days."] if len(told) > SHOWN_DAYS else []
    raise InputError(
        " ".join([*told[:SHOWN_DAYS], *more])
        + f" Nothing was trained. Mend the log, or add to the settings `quality: {{exclude: [{min(bad)}]}}` to leave "
        f"the day out, or `quality: {{accept: [{min(bad)}]}}` if it is right. "
        "In Airflow, then clear the run's Spark task with those downstream."
    )


def daily_figures(manifest: Manifest) -> list[Figures]:
    crowds = {day: crowd for part in manifest.samples for day, crowd in part.crowds.items()}
    return [
        Figures(day, totals.events, totals.positives, crowd.users, *(count / totals.events for count in crowd[1:]))
        for day, totals in sorted(manifest.days.items())
        # The log's first day may be part of one, and all of its ids are new.
        if (crowd := crowds.get(day)) and day != next(iter(manifest.days))
    ]


def bad_days(
    days: list[Figures], vouched_for: Callable[[date], bool], kept_share: Callable[[date], float]
) -> dict[date, list[str]]:
    """Each day is held against the earlier ones that were neither bad nor much shortened by an exclusion."""
    good: list[Figures] = []
    bad = {}
    for today in days:
        if not vouched_for(today.day) and (faults := _faults(today, _usual(good), kept_share(today.day))):
            bad[today.day] = faults
        elif kept_share(today.day) > 0.9:
            good.append(today)
    return bad


def _usual(good: list[Figures]) -> list[Figures]:
    usual, events = [], 0
    for figures in reversed(good[-MOST_DAYS:]):
        usual.append(figures)
        events += figures.events
        if len(usual) >= USUAL_DAYS and events >= USUAL_EVENTS:
            break
    return usual


def _faults(today: Figures, usual: list[Figures], kept_share: float) -> list[str]:
    """`usual` is newest first."""
    if len(usual) < FEWEST_DAYS:
        return []
    faults = []
    for name, matters in LEAST_CHANGE.items():
        count, counts = getattr(today, name), [getattr(each, name) for each in usual]
        # Squared, because the hours that are excluded may be the busiest.
        whole = max(count, min(count / kept_share**2, median(counts)))
        if abs(whole - median(counts)) >= matters and _is_far(
            math.log(whole), [*map(math.log, counts)], median(counts) ** -0.5, 2
        ):
            faults.append(f"{count:,} {name}, against {_range(counts, '{:,.0f}')}")
    usual = [each for each in usual if each.users >= ENOUGH_USERS]
    if today.users < ENOUGH_USERS or len(usual) < FEWEST_DAYS:
        return faults
    rates = [each.click_rate for each in usual]
    noise = (today.events * median(rates) * (1 - median(rates))) ** -0.5
    if any(each.positives < each.events for each in usual) and _is_far(
        _logit(today.click_rate), [*map(_logit, rates)], noise, 1.5
    ):
        faults.append(f"a click rate of {today.positives / today.events:.1%}, against {_range(rates, '{:.1%}')}")
    for name, words in (("new_users", "by unknown users"), ("new_items", "of unknown items")):
        # These shares fall as a log ages, so only its last week tells what is usual.
        share, shares = getattr(today, name), [getattr(each, name) for each in usual[:LAST_WEEK]]
        margin = 0.1 + 2 * today.users**-0.5
        if share > max(0.5 + median(shares) / 2, shares[0] + margin, min(max(shares) + margin, 0.99)):
            faults.append(f"{share:.0%} of the events are {words}, against {_range(shares, '{:.0%}')}")
    return faults


def _is_far(value: float, usual: list[float], noise: float, factor: float) -> bool:
    """On a scale of logarithms. Being near any usual day is enough, which lets weekends and an accepted level pass."""
    middle = median(usual)
    spread = math.hypot(1.48 * median(abs(each - middle) for each in usual), noise)
    # A few days say little of the variation.
    near = math.log(factor) * (1 + 2 / len(usual))
    return abs(value - middle) > SPREADS * spread and all(abs(value - each) > near for each in usual)


def _logit(rate: float) -> float:
    return math.log(rate / (1 - rate))


def _range(values: list[float], form: str) -> str:
    low, middle, high = map(form.format, (min(values), median(values), max(values)))
    return f"a usual {middle} ({low} to {high} on {len(values)} days)"
