"""Name a training's work by fingerprints, and choose the earlier version that it starts from."""

from collections.abc import Callable
from datetime import date

from dinflow.core.fingerprint import fingerprint
from dinflow.registry.promotions import Record, champion_history, withdrawn
from dinflow.registry.versions import Version
from dinflow.settings import Settings
from dinflow.settings.learning import MODEL_NAMES
from dinflow.training.data.window import DayWindow, Window


def recipe(settings: Settings, model: str) -> str:
    """A fingerprint of the settings that shape a model's weights. Another model's options are not among them."""
    tables = [
        table and (list(table.features.items()), getattr(table, "category", None))
        for table in (settings.items, settings.users)
    ]
    inputs = tables, list(settings.events.context.items())
    if model == "drn":
        drn = settings.drn.model_dump(exclude={"explore", "exploit", "duel_clicks"})
        training = settings.training.model_dump(include={"seed", "min_count", "max_vocabulary"})
        return fingerprint(*inputs, settings.sampled, settings.samples, drn, training)
    return fingerprint(
        model, *inputs, settings.training.model_dump(exclude={*MODEL_NAMES, "cold_every_days"} - {model})
    )


def work_fingerprint(window: Window, model: str) -> str:
    """A fingerprint of all that a version is made of."""
    end = [] if window.until else [window.span.end]  # that of DRN's data covers its end
    return fingerprint(recipe(window.settings, model), window.data_fingerprint, window.snapshot_fingerprints, *end)


def exclusions(settings: Settings, until: int) -> str:
    return fingerprint([(start, min(end, until)) for start, end in settings.excluded if start < until])


def choose_parent(
    window: Window, model: str, versions: list[Version], records: list[Record], cold_day: date | None = None
) -> tuple[Version | None, str]:
    """Choose the newest fit version to start warm from, and say which, or why the start is cold."""
    settings, split, daily = window.settings, window.split, isinstance(window, DayWindow)
    untrusted = distrusted(versions, records) if daily else withdrawn(versions, records)
    if daily:
        earlier = sorted((each for each in versions if each.model == model), key=lambda each: (each.day, each.version))
    else:
        # DRN descends from champions alone.
        by_number = {version.version: version for version in versions}
        earlier = [by_number[number] for number in champion_history(records) if number in by_number]
    earlier = [version for version in earlier if version.age_order < (window.day, window.until)]

    def has_same_data(version: Version) -> bool:
        if isinstance(window, DayWindow):
            return version.data_fingerprint == window.fingerprints.get(version.day)
        return version.exclusions == exclusions(settings, version.until)

    conditions: dict[str, Callable[[Version], bool]] = {
        "there is no earlier version": lambda _: True,
        "on request": lambda version: version.began >= (cold_day or date.min),
        "users have been forgotten": lambda version: version.forgettings == window.forgettings,
        "the settings have changed": lambda version: version.recipe == recipe(settings, model),
        "earlier data has changed": has_same_data,
        "the earlier versions were refused or rolled back": lambda version: version.version not in untrusted,
        "no earlier version ends within today's training rows": lambda version: (
            version.gate_from <= split.gate.start
            and (not daily or split.train.start < version.trained_until <= split.train.end)
        ),
    }
    # A cold start that was refused counts as made, or every later day would try another and no warm one.
    refused = [version.day for version in earlier if version.parent is None and version.version in untrusted]
    for reason, holds in conditions.items():
        if not (earlier := list(filter(holds, earlier))):
            return None, f"cold: {reason}"
    (parent := earlier[-1]).require_known_format()
    if daily and (age := (window.day - max([parent.began, *refused])).days) >= settings.training.cold_every_days:
        return None, f"cold: days since the last cold start: {age}"
    return parent, f"warm, from {parent}"


def distrusted(versions: list[Version], records: list[Record]) -> set[int]:
    """Find the versions not to start from. A verdict on one model also holds for its day's others."""
    by_number = {version.version: version for version in versions}
    numbers: set[int] = set()
    passed: set[int] = set()
    for record in records:
        subject, replaced = by_number.get(record.version or 0), by_number.get(record.previous_champion or 0)
        existing = [version for version in versions if version.created // 1000 <= record.time.timestamp()]
        if subject is None:
            continue
        siblings = {each.version for each in existing if each.data_fingerprint == subject.data_fingerprint}
        if record.action == "refused":
            # A rerun with worse settings says nothing of the versions that the same data gave before.
            numbers |= siblings - passed
        elif record.champion == subject.version != record.previous_champion:
            passed |= siblings
            if replaced and (subject.day, subject.version) < (replaced.day, replaced.version):
                numbers |= {each.version for each in existing if each.day > subject.day}
            numbers.discard(subject.version)
    return numbers | withdrawn(versions, records)
