"""The definition of a user's history.

A behaviour counts from the time at which its label is known. For a row that comes with its label, that is its own
time. For an impression that may still be clicked, it is the first click, or else the end of the attribution window.
A request's history is the newest behaviours of each kind that were known strictly before it.

Spark's samples and the simulator apply this to whole arrays. `tests/signals/test_history.py` holds them to it.
"""

from collections.abc import Iterable
from typing import Any, NamedTuple

from dinflow.settings.data import Samples


class Behaviour(NamedTuple):
    """An item taken or passed over. The fields' order is the sort order, which breaks ties in time."""

    time: int
    item: str
    label: int


def behaviour_of(item: str, shown: int, clicked: int | None, window: int) -> Behaviour:
    """What an impression becomes, given the time of its first click."""
    return Behaviour(shown + window, item, 0) if clicked is None else Behaviour(clicked, item, 1)


def history_at(behaviours: Iterable[Behaviour], time: int, limits: Samples) -> list[Behaviour]:
    """The history of a request at that time, oldest first."""
    known = sorted((each for each in behaviours if each.time < time), reverse=True)
    taken, passed = ([each for each in known if each.label == label] for label in (1, 0))
    return sorted(taken[: limits.history] + passed[: limits.passed_history])


def taken_columns(history: list[Behaviour]) -> tuple[list[str], list[int]]:
    """The items and the times of its positives."""
    return [each.item for each in history if each.label], [each.time for each in history if each.label]


def history_columns(history: list[Behaviour]) -> dict[str, list[Any]]:
    """The history as a registered model takes it."""
    times, items, labels = map(list, zip(*history, strict=True)) if history else ([], [], [])
    return {"history_items": items, "history_times": times, "history_labels": labels}
