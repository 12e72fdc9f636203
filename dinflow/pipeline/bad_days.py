"""Tell a day that is far outside the log's own variation, from the manifest's counts alone."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import date
from statistics import median

from dinflow.core.days import DAY_MS
from dinflow.core.errors import InputError
from dinflow.lake.manifest import Manifest, Traffic
from dinflow.registry.versions import Version
from dinflow.settings import Settings

FEWEST_DAYS, USUAL_DAYS, MOST_DAYS = 2, 28, 365
USUAL_EVENTS = 20_000  # a sparse log takes more days to show its variation
SPREADS = 5
ENOUGH_USERS = 30  # the rates of fewer are their own habits
LEAST_CHANGE = {"events": 200, "users": 100}  # so few more or fewer cannot bend a model
LAST_WEEK = 7
SHOWN_DAYS = 5
LEAST_EVENTS = 50  # that are repeats, or one user's
QUICK_REPEATS, MORE_REPEATS = 0.1, 0.2  # shares of the events that are not usually repeats; doubling gives 0.5
BOT_SHARE = 0.3


@dataclass(frozen=True)
class DayFigures:
    day: date
    events: int
    positives: int
    users: int
    new_users: float
    """The share of the events."""
    new_items: float
    traffic: Traffic | None = None

    @property
    def click_rate(self) -> float:
        return (self.positives + 0.5) / (self.events + 1)


def refuse_bad_days(settings: Settings, manifest: Manifest, champion: Version | None, last: date) -> None:
    """Raise InputError for any bad day up to `last` that the champion has not learned.

    A first training takes the log's past as it is, but for repeats, bots and hours that its last day lacks.
    """
    first_trained = min(manifest.training_days(last, settings.training.window_events)[0], default=last)

    def vouched_for(day: date) -> bool:
        if day in settings.quality.accept or champion is None:
            return day in settings.quality.accept or day < first_trained
        whole = settings.end_of(day) <= champion.until if champion.until > settings.start_of(day) else True
        changed = manifest.days[day].changed > (champion.data_changed or champion.created)
        return day <= champion.day and whole and not changed

    def kept_share(day: date) -> float:
        return max(1 - sum(until - start for start, until in settings.excluded_on(day)) / DAY_MS, 0.01)

    days = [figures for figures in daily_figures(manifest) if figures.day <= last]
    if not (bad := bad_days(days, vouched_for, kept_share, champion is not None)):
        return
    told = [f"{day} is unlike the days before it: {'; '.join(faults)}." for day, faults in bad.items()]
    more = [f"So are {len(told) - SHOWN_DAYS} more days."] if len(told) > SHOWN_DAYS else []
    raise InputError(
        " ".join([*told[:SHOWN_DAYS], *more])
        + f" Nothing was trained. Mend the log, or add to the settings `quality: {{exclude: [{min(bad)}]}}` to leave "
        f"the day out, or `quality: {{accept: [{min(bad)}]}}` if it is right. "
        "In Airflow, then clear the run's Spark task with those downstream."
    )


def daily_figures(manifest: Manifest) -> list[DayFigures]:
    user_counts = {day: counts for part in manifest.samples for day, counts in part.user_counts.items()}
    return [
        DayFigures(
            day,
            totals.events,
            totals.positives,
            counts.users,
            counts.by_new_users / totals.events,
            counts.of_new_items / totals.events,
            totals.traffic,
        )
        for day, totals in sorted(manifest.days.items())
        # The log's first day may be part of one, and all of its ids are new.
        if (counts := user_counts.get(day)) and day != next(iter(manifest.days))
    ]


def bad_days(
    days: list[DayFigures],
    vouched_for: Callable[[date], bool],
    kept_share: Callable[[date], float],
    has_champion: bool = True,
) -> dict[date, list[str]]:
    """Find each bad day's faults, by comparing it with the earlier days that were good and whole.

    With no champion, counts and rates are not compared: a log's last day is often a small part of one.
    """
    good: list[DayFigures] = []
    bad = {}
    for today in days:
        usual, kept, faults = _usual(good), kept_share(today.day), []
        if not vouched_for(today.day):
            faults = [*_repeats(today, usual), *_bot(today, usual)]
            faults += _faults(today, usual, kept) if has_champion else []
            faults += _missing_hours(today, usual, kept) if has_champion or today is days[-1] else []
        if faults:
            bad[today.day] = faults
        elif kept > 0.9:
            good.append(today)
    return bad


def _usual(good: list[DayFigures]) -> list[DayFigures]:
    usual, events = [], 0
    for figures in reversed(good[-MOST_DAYS:]):
        usual.append(figures)
        events += figures.events
        if len(usual) >= USUAL_DAYS and events >= USUAL_EVENTS:
            break
    return usual


def _faults(today: DayFigures, usual: list[DayFigures], kept_share: float) -> list[str]:
    """Describe the day's unusual counts and rates. `usual` is newest first."""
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


def _repeats(today: DayFigures, usual: list[DayFigures]) -> Iterator[str]:
    """Describe an unusual share of repeated events. A copy has its original, label and all, in its history."""
    kinds = (
        ("quick_repeats", QUICK_REPEATS, "within two seconds, as when they are logged twice"),
        ("repeats", MORE_REPEATS, "on the same day"),
    )
    for name, margin, words in kinds:
        shares = [getattr(each.traffic, name) / each.events for each in usual if each.traffic]
        count, highest = getattr(today.traffic, name, 0), max(shares, default=0)
        # People do come back to an item, so only the log's own habit tells how much is too much.
        comparable = name == "quick_repeats" or (len(shares) >= FEWEST_DAYS and today.users >= ENOUGH_USERS)
        if comparable and count >= LEAST_EVENTS and count / today.events > highest + margin * (1 - highest):
            against = f", against {_range(shares, '{:.0%}')}" if shares else ""
            yield f"{count / today.events:.0%} of the events repeat a user, item and label {words}{against}"
            return


def _bot(today: DayFigures, usual: list[DayFigures]) -> Iterator[str]:
    shares = [each.traffic.busiest_user / each.events for each in usual if each.traffic]
    if today.traffic and today.users >= ENOUGH_USERS and len(shares) >= FEWEST_DAYS:
        count = today.traffic.busiest_user
        if count >= 2 * LEAST_EVENTS and count / today.events > max(BOT_SHARE, 1.5 * max(shares)):
            yield f"one user has {count / today.events:.0%} of the events, against {_range(shares, '{:.0%}')}"


def _missing_hours(today: DayFigures, usual: list[DayFigures], kept_share: float) -> Iterator[str]:
    hours: list[float] = [each.traffic.hours for each in usual if each.traffic]
    if today.traffic and len(hours) >= FEWEST_DAYS and min(each.users for each in usual) >= ENOUGH_USERS:
        covered = today.traffic.hours + 24 * (1 - kept_share)
        if covered < 0.7 * median(hours) and covered <= min(hours) - 3:
            yield f"only {today.traffic.hours} hours have events, against {_range(hours, '{:.0f}')}"


def _is_far(value: float, usual: list[float], noise: float, factor: float) -> bool:
    """Whether a logarithm is far from every usual day's. So weekends and an accepted level pass."""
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
