"""What the service holds of one state of the lake: every user's newest behaviours, and the source of candidates."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from dinflow.core.errors import InputError
from dinflow.lake.manifest import Manifest
from dinflow.lake.storage import Lake
from dinflow.service.recent import Behaviour
from dinflow.service.taken import TakenItems, event_folders
from dinflow.settings import Settings
from dinflow.signals.candidates import CandidateSource, unavailable_items


def edition_of(manifest: Manifest) -> tuple[str, ...]:
    """Changes when a view would."""
    newest = [each.folder for each in manifest.tails[-1:]] + [each.folder for each in manifest.items[-1:]]
    return (*newest, *event_folders(manifest))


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
        self.candidates = CandidateSource(table.filter(pc.field("label") == 1), unavailable_items(lake, manifest))
        self.taken = TakenItems(
            lake, manifest, self.candidates.items[: None if settings.recommend.exclude_taken else 0]
        )
        self.history("")  # builds the index now, and not in the first request

    def history(self, user: str) -> list[Behaviour]:
        if user not in self._users:
            return []
        start, end = self._bounds[(place := self._users.get_loc(user)) : place + 2]
        return list(map(Behaviour, *self._behaviours.slice(start, end - start).to_pydict().values(), strict=True))
