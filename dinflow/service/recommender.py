"""Answer a request, and take its feedback."""

from itertools import compress
from threading import Lock
from typing import Any

import numpy as np

from dinflow.core.days import now_ms
from dinflow.lake.feedback import ClickRecord, Impression, clicks_are_positives
from dinflow.service.feedback_log import FeedbackLog
from dinflow.service.follower import Follower
from dinflow.service.lake_view import LakeView
from dinflow.service.loaded_model import LoadedRanker, Ranked, Request
from dinflow.service.metrics import Metrics
from dinflow.service.schemas import Answer, Feedback, Item, Reason, Receipt, RecommendRequest, Refusal
from dinflow.settings.data import CANDIDATE, Kind
from dinflow.signals.history import history_columns, taken_items

REASONS = 3
UNRECORDED = "unrecorded"


class Recommender:
    def __init__(self, follower: Follower) -> None:
        self.follower, self.metrics, self._settings = follower, Metrics(follower), follower.registry.settings
        self._log, self._recent, self._clicking = FeedbackLog(self._settings.feedback_folder), follower.recent, Lock()
        for record in self._log.since(max(follower.lake.feedback_from, 0)):
            if isinstance(record, Impression):
                self._recent.shown(record)
            elif impression := self._log.impression(record.request):
                self._recent.clicked(impression, record.clicked, record.time)

    def recommend(self, asked: RecommendRequest) -> Answer:
        model, lake, now = self.follower.model, self.follower.lake, now_ms()
        context = {name: value for name, value in asked.context.items() if value is not None}
        _check_kinds({name: [value] for name, value in asked.context.items()}, self._settings.events.context, "context")
        forgotten = asked.user_id in self.follower.forgotten
        user = None if forgotten or asked.user_id in self._settings.events.anonymous else asked.user_id
        history = lake.history(user, now, self._recent.of(user)) if user else []
        lists, shares = self._candidates(asked, lake, taken_items(history), user)
        request = context | {
            # A version may still hold a forgotten user's profile.
            "user_id": "" if forgotten else asked.user_id,
            "time": now,
            **history_columns(history),
        }
        recorded = asked.record and not forgotten
        explore = recorded and clicks_are_positives(self._settings)
        ranked = model.rank(request | lists, asked.top, shares, explore) if lists["candidates"] else Ranked([], [])
        best = {name: [values[place] for place in ranked.places] for name, values in lists.items()}
        reasons = _reasons(model, request | best) if asked.explain else [None] * len(ranked.places)
        entries = zip(best["candidates"], ranked.scores, reasons, strict=True)
        items = [Item(item_id=item, score=score, because=because) for item, score, because in entries]
        if not recorded:
            # A caller cannot know who is forgotten, and expects an id.
            return Answer(request_id=UNRECORDED if asked.record else None, version=model.version.version, items=items)
        impression = self._log.add_impression(
            now,
            lambda request_id: Impression(
                request=request_id,
                time=now,
                user=asked.user_id,
                items=best["candidates"],
                context={name: str(value) for name, value in context.items()},
                model=self.follower.registry.uri(model.version),
                duel=ranked.duel,
                explored=list(compress(best["candidates"], ranked.by_explorer)),
            ),
        )
        self._recent.shown(impression)
        self.metrics.impressions.inc(len(impression.items))
        return Answer(request_id=impression.request, version=model.version.version, items=items)

    def feedback(self, feedback: Feedback) -> Receipt:
        if feedback.request_id == UNRECORDED:
            return Receipt(recorded=0)
        impression = self._log.impression(feedback.request_id)
        if impression is None or impression.user in self.follower.forgotten:
            raise Refusal(404, "No request has this request_id.")
        if strangers := set(feedback.clicked) - set(impression.items):
            raise Refusal(422, f"The item {min(strangers)!r} was not in that request's answer.")
        with self._clicking:
            now, sent_before = max(now_ms(), impression.time), self._recent.clicks_on(impression)
            if not (new := [item for item in dict.fromkeys(feedback.clicked) if item not in sent_before]):
                return Receipt(recorded=0)
            if now > impression.time + self._settings.events.attribution_ms:
                raise Refusal(410, "That request is older than `events.attribution_minutes`, so its labels are final.")
            self._log.add_clicks(ClickRecord(request=impression.request, time=now, clicked=new))
            self._recent.clicked(impression, new, now)
        self.metrics.clicks.inc(len(new))
        self.metrics.minor_updates.inc(
            self.follower.model.credit(impression.duel, [item in impression.explored for item in new])
        )
        return Receipt(recorded=len(new))

    def _candidates(
        self, asked: RecommendRequest, lake: LakeView, taken: list[str], user: str | None
    ) -> tuple[dict[str, list[Any]], np.ndarray | None]:
        """The request's lists that have an entry for each candidate, and the shares of gathered ones."""
        kinds = {name.removeprefix(CANDIDATE): kind for name, kind in self._settings.candidate_columns.items()}
        _check_kinds(asked.candidate_features, kinds, "candidate_features")
        if any(
            asked.candidates is None or len(each) != len(asked.candidates) for each in asked.candidate_features.values()
        ):
            raise Refusal(422, "Each list of candidate_features needs one entry for each of candidates.")
        if asked.candidates is None:
            wanted = self._settings.recommend
            ever = {*taken, *lake.taken.of(user), *self._recent.taken_by(user)} if user and wanted.exclude_taken else ()
            items, shares = lake.candidates.gather(taken, ever, max(wanted.candidates, asked.top))
            return {"candidates": items}, shares
        places = {item: place for place, item in enumerate(asked.candidates) if item not in lake.candidates.unavailable}
        described = {
            CANDIDATE + name: [each[n] for n in places.values()] for name, each in asked.candidate_features.items()
        }
        return {"candidates": list(places), **described}, None


def _check_kinds(given: dict[str, list[Any]], kinds: dict[str, Kind], field: str) -> None:
    for name, values in given.items():
        if name not in kinds:
            raise Refusal(
                422, f"{field} has the unknown key {name!r}. The settings name: {', '.join(kinds) or 'none'}."
            )
        wanted, words = (str, "text, in quotes") if kinds[name] == "category" else (float, "a number")
        if not all(value is None or isinstance(value, wanted) for value in values):
            raise Refusal(422, f"{field}.{name} must be {words}.")


def _reasons(model: LoadedRanker, request: Request) -> list[list[Reason] | None]:
    items = request["history_items"]
    return [
        [Reason(item_id=items[n], weight=weights[n]) for n in np.argsort(-weights)[:REASONS] if weights[n] > 0]
        for weights in model.attention(request)
    ]
