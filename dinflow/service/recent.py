"""Each user's behaviours since the lake's sequences end, from the service's own log."""

from collections.abc import Callable
from threading import Lock
from typing import NamedTuple

from cachetools import LRUCache

from dinflow.lake.feedback import Impression, clicks_are_positives
from dinflow.settings import Settings

MAX_BEHAVIOURS = 1_000_000  # about 150 MB; past it, the users who were seen longest ago fall back on the lake
MAX_CLICKS = 200_000  # remembered, to know one that is sent again; past it, the ingest still counts it once


class Behaviour(NamedTuple):
    time: int
    """From when it is in histories: the click, or else the end of the attribution window, as in the lake."""
    item: str
    label: int
    shown: int = 0
    request: str = ""


class Recent:
    def __init__(self, settings: Settings) -> None:
        self._settings, self._lock = settings, Lock()
        self._users: LRUCache[str, list[Behaviour]] = LRUCache(MAX_BEHAVIOURS, lambda kept: 1 + len(kept))
        self._clicks: LRUCache[str, frozenset[str]] = LRUCache(MAX_CLICKS, len)
        self._taken: LRUCache[str, frozenset[str]] = LRUCache(MAX_BEHAVIOURS, len)

    def of(self, user: str) -> list[Behaviour]:
        with self._lock:
            return self._users.get(user, [])

    def taken_by(self, user: str) -> frozenset[str]:
        """Also the items that no longer fit into a history."""
        with self._lock:
            return self._taken.get(user, frozenset())

    def forget(self, is_forgotten: Callable[[str], bool]) -> None:
        with self._lock:
            for kept in (self._users, self._taken):
                for user in list(filter(is_forgotten, kept)):
                    del kept[user]

    def shown(self, impression: Impression) -> None:
        if not self._settings.sampled:
            closes = impression.time + self._settings.events.attribution_ms
            self._add(
                impression,
                [Behaviour(closes, item, 0, impression.time, impression.request) for item in impression.items],
            )

    def clicked(self, impression: Impression, items: list[str], time: int) -> None:
        self._add(impression, [Behaviour(time, item, 1, impression.time, impression.request) for item in items])
        with self._lock:
            self._clicks[impression.request] = self._clicks.get(impression.request, frozenset()).union(items)

    def clicks_on(self, impression: Impression) -> frozenset[str]:
        with self._lock:
            return self._clicks.get(impression.request, frozenset())

    def _add(self, impression: Impression, new: list[Behaviour]) -> None:
        """An item of a request counts once: by its first click, or else as passed over."""
        limits, user = self._settings.samples, impression.user
        if not clicks_are_positives(self._settings) or user in self._settings.events.anonymous:
            return
        with self._lock:
            if clicked := [each.item for each in new if each.label]:
                self._taken[user] = self._taken.get(user, frozenset()).union(clicked)
            old = self._users.get(user, [])
            ordered = sorted([*old, *new], key=lambda each: (each.label, -each.time))
            distinct = sorted({(each.request, each.item): each for each in ordered}.values())
            taken, passed = ([each for each in distinct if each.label == label] for label in (1, 0))
            # Impressions whose window is open are not in histories yet, so they must not crowd out those that are.
            closed = sum(each.time <= impression.time for each in passed)
            kept = passed[max(closed - limits.passed_history, 0) :][: 5 * limits.passed_history]
            self._users[user] = [*taken[-limits.history :], *kept]
