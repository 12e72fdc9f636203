"""Each user's behaviours since the lake's sequences end, from the service's own log."""

from collections import defaultdict
from collections.abc import Callable
from itertools import chain
from threading import Lock
from typing import NamedTuple

from cachetools import LRUCache

from dinflow.lake.feedback import CLOCK_SKEW_MS, Impression, PostedEvent, clicks_are_positives
from dinflow.lake.manifest import NEVER
from dinflow.settings import Settings
from dinflow.signals.history import Behaviour, behaviour_of, history_at

MAX_BEHAVIOURS = 1_000_000  # about 150 MB; past it, the users who were seen longest ago fall back on the lake
MAX_CLICKS = 200_000  # remembered, to know one that is sent again; past it, the ingest still counts it once
MAX_TAKEN = 5_000  # of one user's posted items, between two builds; more are a crawler's
MAX_PENDING = 500  # one user's impressions whose attribution window is still open


class Served(NamedTuple):
    """A behaviour, and the service's impression that it comes from."""

    behaviour: Behaviour
    shown: int
    request: str


def may_be_of(own: Behaviour, shown: int, window: int) -> bool:
    """Whether the site's behaviour lies in the time of an impression of the service's."""
    return shown - CLOCK_SKEW_MS <= own.time <= shown + window


def counted_once(own: list[Behaviour], served: list[Served], window: int) -> list[Behaviour]:
    """Pair them as the build does: one to one, and the site's stands unless only the service has the click."""
    unpaired, kept = defaultdict[str, list[Behaviour]](list), []
    for each in own:
        unpaired[each.item].append(each)
    for behaviour, shown, _ in sorted(served, key=lambda each: -each.behaviour.label):
        twins = [each for each in unpaired[behaviour.item] if may_be_of(each, shown, window)]
        if twin := max(twins, key=lambda each: each.label, default=None):
            unpaired[behaviour.item].remove(twin)
        kept.append(twin if twin and twin.label >= behaviour.label else behaviour)
    return [*kept, *chain.from_iterable(unpaired.values())]


class RecentBehaviours:
    def __init__(self, settings: Settings) -> None:
        self._settings, self._lock = settings, Lock()
        self._users: LRUCache[str, list[Served]] = LRUCache(MAX_BEHAVIOURS, lambda kept: 1 + len(kept))
        self._posted: LRUCache[str, list[Behaviour]] = LRUCache(MAX_BEHAVIOURS, lambda kept: 1 + len(kept))
        self._clicks: LRUCache[str, frozenset[str]] = LRUCache(MAX_CLICKS, len)
        self._taken: LRUCache[str, frozenset[str]] = LRUCache(MAX_BEHAVIOURS, len)

    def of(self, user: str) -> list[Served]:
        with self._lock:
            return self._users.get(user, [])

    def taken_by(self, user: str) -> frozenset[str]:
        """All items that the user took, also those that no longer fit into a history."""
        with self._lock:
            return self._taken.get(user, frozenset())

    def forget(self, is_forgotten: Callable[[str], bool]) -> None:
        with self._lock:
            for kept in (self._users, self._posted, self._taken):
                for user in list(filter(is_forgotten, kept)):
                    del kept[user]

    def posted_by(self, user: str) -> list[Behaviour]:
        with self._lock:
            return self._posted.get(user, [])

    def posted_on(self, impression: Impression, labels: tuple[int, ...]) -> set[str]:
        """The items that the site has posted with one of these labels, in the impression's time."""
        window, posted = self._settings.events.attribution_ms, self.posted_by(impression.user)
        return {each.item for each in posted if each.label in labels and may_be_of(each, impression.time, window)}

    def has_click_for(self, event: PostedEvent) -> bool:
        """Whether feedback has told of this item already."""
        own, window = Behaviour(event.time, event.item, event.label), self._settings.events.attribution_ms
        clicks = (each for each in self.of(event.user) if each.behaviour.label and each.behaviour.item == event.item)
        return any(may_be_of(own, each.shown, window) for each in clicks)

    def posted(self, event: PostedEvent) -> None:
        user, limits, behaviour = event.user, self._settings.samples, Behaviour(event.time, event.item, event.label)
        if user in self._settings.events.anonymous:
            return
        with self._lock:
            if behaviour not in (kept := self._posted.get(user, [])):
                is_long = len(kept) > 2 * (limits.history + limits.passed_history)
                self._posted[user] = [*(history_at(kept, NEVER, limits) if is_long else kept), behaviour]
            if event.label and event.item not in (taken := self._taken.get(user, frozenset())):
                self._taken[user] = taken | {event.item} if len(taken) < MAX_TAKEN else taken

    def shown(self, impression: Impression) -> None:
        if not self._settings.sampled:
            self._add(impression, impression.items, None)

    def clicked(self, impression: Impression, items: list[str], time: int) -> None:
        self._add(impression, items, time)
        with self._lock:
            self._clicks[impression.request] = self._clicks.get(impression.request, frozenset()).union(items)

    def clicks_on(self, impression: Impression) -> frozenset[str]:
        with self._lock:
            return self._clicks.get(impression.request, frozenset())

    def _add(self, impression: Impression, items: list[str], clicked: int | None) -> None:
        """Keep each item of a request once: by its first click, or else as passed over."""
        settings, user, shown = self._settings, impression.user, impression.time
        if not clicks_are_positives(settings) or user in settings.events.anonymous:
            return
        window = settings.events.attribution_ms
        new = [Served(behaviour_of(item, shown, clicked, window), shown, impression.request) for item in items]
        with self._lock:
            if clicked is not None:
                self._taken[user] = self._taken.get(user, frozenset()).union(items)
            both = [*self._users.get(user, []), *new]
            both.sort(key=lambda each: (each.behaviour.label, -each.behaviour.time))
            distinct = sorted({(each.request, each.behaviour.item): each for each in both}.values())
            now = max(clicked or shown, *(each.behaviour.time for each in distinct if each.behaviour.label), 0) + 1
            history = set(history_at((each.behaviour for each in distinct), now, settings.samples))
            pending = [each for each in distinct if each.behaviour.time >= now][:MAX_PENDING]
            self._users[user] = [each for each in distinct if each.behaviour in history] + pending
