"""Which earlier version a training may start from."""

from collections.abc import Callable
from datetime import date

from dinflow.core.fingerprint import fingerprint
from dinflow.registry.promotions import Record, withdrawn
from dinflow.registry.versions import Version
from dinflow.settings import Settings
from dinflow.training.data.window import Window


def recipe(settings: Settings, model: str) -> str:
    """A fingerprint of the settings that shape a model's weights. Another model's options are not among them."""
    unused = {"afm", "din", "dien", "cold_every_days"} - {model}
    return fingerprint(model, *input_columns(settings), settings.training.model_dump(exclude=unused))


def work_fingerprint(window: Window, model: str) -> str:
    snapshots = window.snapshot_fingerprints
    return fingerprint(recipe(window.settings, model), window.data_fingerprint, snapshots, window.span.end)


def input_columns(settings: Settings) -> tuple[object, object]:
    """Of the catalogues, and of the context."""
    inputs = [
        table and (list(table.features.items()), getattr(table, "category", None))
        for table in (settings.items, settings.users)
    ]
    return inputs, list(settings.events.context.items())


def choose_parent(
    window: Window, model: str, versions: list[Version], records: list[Record], cold_day: date | None = None
) -> tuple[Version | None, str]:
    """The newest good version of an earlier day whose data has not changed since, or why the start is cold."""
    settings, split, untrusted = window.settings, window.split, distrusted(versions, records)
    earlier = [version for version in versions if version.model == model and version.day < window.day]
    conditions: dict[str, Callable[[Version], bool]] = {
        "there is no earlier version": lambda _: True,
        "on request": lambda version: version.began >= (cold_day or date.min),
        "users have been forgotten": lambda version: version.forgettings == window.forgettings,
        "the settings have changed": lambda version: version.recipe == recipe(settings, model),
        "earlier data has changed": lambda version: version.data_fingerprint == window.fingerprints.get(version.day),
        "the earlier versions were refused or rolled back": lambda version: version.version not in untrusted,
        "no earlier version ends within today's training rows": lambda version: (
            split.train.start < version.trained_until <= split.train.end and version.gate_from <= split.gate.start
        ),
    }
    # A cold start that was refused counts as made, or every later day would try another and no warm one.
    refused = [version.day for version in earlier if version.parent is None and version.version in untrusted]
    for reason, holds in conditions.items():
        if not (earlier := list(filter(holds, earlier))):
            return None, f"cold: {reason}"
    parent = max(earlier, key=lambda version: (version.day, version.version))
    parent.require_known_format()
    if (age := (window.day - max([parent.began, *refused])).days) >= settings.training.cold_every_days:
        return None, f"cold: days since the last cold start: {age}"
    return parent, f"warm, from {parent}"


def distrusted(versions: list[Version], records: list[Record]) -> set[int]:
    """A verdict on one model is one on the day's others too, since they learned the same data."""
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
