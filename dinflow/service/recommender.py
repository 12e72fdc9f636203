"""Answer a request, and take feedback and events."""

from itertools import compress
from threading import Lock
from typing import Any

import numpy as np

from dinflow.core.days import now_ms
from dinflow.lake.feedback import ClickRecord, Impression, PostedEvent, clicks_are_positives
from dinflow.service.follower import Follower
from dinflow.service.live import LiveState
from dinflow.service.loaded_model import LoadedRanker, Ranked, Request, best_of
from dinflow.service.metrics import Metrics
from dinflow.service.schemas import Accepted, Answer, Event, Feedback, Item, Reason, Receipt, RecommendRequest, Refusal
from dinflow.settings.data import CANDIDATE, Kind
from dinflow.signals.history import history_columns
from dinflow.signals.rules import RULES
from dinflow.signals.state import NO_HASHES
from dinflow.signals.top_k import SIGNALS, packed

REASONS = 3
UNRECORDED = "unrecorded"
FURTHEST_AHEAD_MS = 10 * 60_000  # of the service's clock. Ages count to the newest event, so none may be far off


class Recommender:
    def __init__(self, follower: Follower) -> None:
        self.follower, self.metrics, self._settings = follower, Metrics(follower), follower.registry.settings
        self._log, self._clicking = follower.log, Lock()

    def recommend(self, asked: RecommendRequest) -> Answer:
        if asked.time is not None and asked.record:
            raise Refusal(422, "`time` needs `record: false`, since an impression is logged at the present time.")
        model, live, now = self.follower.model, self.follower.live, now_ms()
        context = {name: value for name, value in asked.context.items() if value is not None}
        _check_kinds({name: [value] for name, value in asked.context.items()}, self._settings.events.context, "context")
        forgotten = asked.user_id in self.follower.forgotten
        user = "" if forgotten or asked.user_id in self._settings.events.anonymous else asked.user_id
        history, taken = live.history(user, now + 1) if user else ([], NO_HASHES)
        lists, time = self._given(asked, live), asked.time or now
        ids, values = live.candidates(user, history, time, lists.get("candidates"), asked.top, taken)
        lists["candidates"] = ids
        # A version may still hold a forgotten user's profile.
        request = context | {"user_id": "" if forgotten else asked.user_id, "time": time, **history_columns(history)}
        recorded = asked.record and not forgotten
        if model and ids:
            explore, retrieved = recorded and clicks_are_positives(self._settings), asked.candidates is None
            whole = request | lists | {SIGNALS: packed(values)}
            ranked = model.rank(whole, asked.top, values if retrieved else None, explore)
        else:
            ranked = best_of(RULES[live.rule()](values), asked.top) if ids else Ranked([], [])
        best = {name: [each[place] for place in ranked.places] for name, each in lists.items()}
        items = [Item(item_id=item, score=score) for item, score in zip(best["candidates"], ranked.scores, strict=True)]
        if asked.explain and model:
            for item, because in zip(items, _reasons(model, request | best), strict=True):
                item.because = because
        answer = (
            Answer(version=model.version.version, items=items)
            if model
            else Answer(version=None, rule=live.rule(), items=items)
        )
        if recorded:
            answer.request_id = self._record(asked.user_id, now, best["candidates"], context, model, ranked)
        elif asked.record:
            # A caller cannot know who is forgotten, and expects an id.
            answer.request_id = UNRECORDED
        return answer

    def _record(
        self, user: str, now: int, items: list[str], context: Request, model: LoadedRanker | None, ranked: Ranked
    ) -> str:
        impression = self._log.add_impression(
            now,
            lambda request_id: Impression(
                request=request_id,
                time=now,
                user=user,
                items=items,
                context={name: str(value) for name, value in context.items()},
                model=self.follower.registry.uri(model.version) if model else "",
                duel=ranked.duel,
                explored=list(compress(items, ranked.by_explorer)),
            ),
        )
        self.follower.catch_up()
        self.metrics.impressions.inc(len(items))
        return impression.request

    def events(self, events: list[Event]) -> Accepted:
        now, posted = now_ms(), []
        for row, event in enumerate(events):
            if event.time > now + FURTHEST_AHEAD_MS:
                raise Refusal(422, f"body.events.{row}.time: it is in the future. Write epoch milliseconds.")
            if event.label is None and not clicks_are_positives(self._settings):
                raise Refusal(422, f"body.events.{row}.label: needed, since `events.label` may not mean a click.")
            label = 1 if event.label is None else event.label
            user, item, request = event.user_id, event.item_id, event.request_id
            posted.append(PostedEvent(user=user, item=item, time=event.time, label=label, request=request))
        forgotten = self.follower.forgotten.among({event.user for event in posted})
        if kept := [event for event in posted if event.user not in forgotten]:
            self._log.add_events(kept, now)
            self.follower.catch_up()
        self.metrics.events.inc(len(kept))
        return Accepted(accepted=len(events))

    def feedback(self, feedback: Feedback) -> Receipt:
        if feedback.request_id == UNRECORDED:
            return Receipt(recorded=0)
        impression = self._log.impression(feedback.request_id)
        if impression is None or impression.user in self.follower.forgotten:
            raise Refusal(404, "No request has this request_id.")
        if strangers := set(feedback.clicked) - set(impression.items):
            raise Refusal(422, f"The item {min(strangers)!r} was not in that request's answer.")
        with self._clicking:
            now, sent_before = max(now_ms(), impression.time), self.follower.live.recent.clicks_on(impression)
            if not (new := [item for item in dict.fromkeys(feedback.clicked) if item not in sent_before]):
                return Receipt(recorded=0)
            if now > impression.time + self._settings.events.attribution_ms:
                raise Refusal(410, "That request is older than `events.attribution_minutes`, so its labels are final.")
            self._log.add_clicks(ClickRecord(request=impression.request, time=now, clicked=new))
            self.follower.catch_up()
        self.metrics.clicks.inc(len(new))
        if model := self.follower.model:
            self.metrics.minor_updates.inc(model.credit(impression.duel, [item in impression.explored for item in new]))
        return Receipt(recorded=len(new))

    def _given(self, asked: RecommendRequest, live: LiveState) -> dict[str, list[Any]]:
        """The request's lists that have an entry for each candidate, less the unavailable. Empty if it gives none."""
        kinds = {name.removeprefix(CANDIDATE): kind for name, kind in self._settings.candidate_columns.items()}
        _check_kinds(asked.candidate_features, kinds, "candidate_features")
        if any(
            asked.candidates is None or len(each) != len(asked.candidates) for each in asked.candidate_features.values()
        ):
            raise Refusal(422, "Each list of candidate_features needs one entry for each of candidates.")
        if asked.candidates is None:
            return {}
        places = {item: n for n, item in compress(enumerate(asked.candidates), live.available(asked.candidates))}
        described = {
            CANDIDATE + name: [each[n] for n in places.values()] for name, each in asked.candidate_features.items()
        }
        return {"candidates": list(places), **described}


def _check_kinds(given: dict[str, list[Any]], kinds: dict[str, Kind], field: str) -> None:
    for name, values in given.items():
        if name not in kinds:
            raise Refusal(
                422, f"{field} has the unknown key {name!r}. The settings name: {', '.join(kinds) or 'none'}."
            )
        wanted, words = (str, "text, in quotes") if kinds[name] == "category" else (float, "a number")
        if not all(value is None or isinstance(value, wanted) for value in values):
            raise Refusal(422, f"{field}.{name} must be {words}.")


def _reasons(model: LoadedRanker, request: Request) -> list[list[Reason]]:
    items = request["history_items"]
    return [
        [Reason(item_id=items[n], weight=weights[n]) for n in np.argsort(-weights)[:REASONS] if weights[n] > 0]
        for weights in model.attention(request)
    ]
