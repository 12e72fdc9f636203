"""What the service holds of one state of the lake: every user's newest behaviours, and the source of candidates."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from dinflow.core.errors import InputError
from dinflow.lake.feedback import CLOCK_SKEW_MS
from dinflow.lake.manifest import Manifest
from dinflow.lake.storage import Lake
from dinflow.service.recent import Served
from dinflow.service.taken import TakenItems
from dinflow.settings import Settings
from dinflow.signals.candidates import candidate_source
from dinflow.signals.history import Behaviour, history_at


def edition_of(manifest: Manifest) -> tuple[str, ...]:
    """Name the folders that a view reads, so that a change in them is noticed."""
    newest = [each.folder for each in manifest.tails[-1:]] + [each.folder for each in manifest.items[-1:]]
    return (*newest, *manifest.event_folders())


class LakeView:
    def __init__(self, settings: Settings, manifest: Manifest) -> None:
        if not manifest.tails:
            raise InputError("The lake has no sequences. `dinflow run` builds them.")
        lake, self.edition, newest = Lake.of(settings), edition_of(manifest), manifest.tails[-1]
        ingested = [
            source.span.last for source in manifest.sources.values() if source.span and source.origin == "feedback"
        ]
        self.feedback_from = min(
            settings.end_of(newest.last_day), max(ingested, default=0) - settings.events.attribution_ms
        )
        """The service's impressions before this time are in the sequences, with their final labels."""
        table = lake.table(newest.folder).sort_by("user_id").combine_chunks()
        users = pc.run_end_encode(pa.concat_arrays([pa.array([], pa.string()), *table["user_id"].chunks]))
        self._users = pd.Index(users.values.to_numpy(zero_copy_only=False))
        self._bounds, self._behaviours = np.append(0, users.run_ends), table.select(["time", "item_id", "label"])
        self._limits, self.candidates = settings.samples, candidate_source(lake, manifest, settings, newest.last_day)
        excludable = self.candidates.items[: None if settings.recommend.exclude_taken else 0]
        self.taken = TakenItems(lake, manifest, excludable)
        self._stored("")  # builds the index now, and not in the first request

    def history(self, user: str, now: int, served: list[Served]) -> list[Behaviour]:
        """The user's history now, from the lake and from what the service has logged since."""
        recent = [each for each in served if each.shown >= self.feedback_from]
        # The lake may have these too: as they are, as the site logged them, or from before their click came.
        since = {each.behaviour.item: each.shown - CLOCK_SKEW_MS for each in reversed(recent)}
        earlier = [each for each in self._stored(user) if each.time < since.get(each.item, now)]
        return history_at([*earlier, *(each.behaviour for each in recent)], now, self._limits)

    def _stored(self, user: str) -> list[Behaviour]:
        if user not in self._users:
            return []
        start, end = self._bounds[(place := self._users.get_loc(user)) : place + 2]
        return list(map(Behaviour, *self._behaviours.slice(start, end - start).to_pydict().values(), strict=True))
