"""What the service reads of one state of the lake: each user's newest behaviours, and all that they have taken."""

import numpy as np
import pyarrow as pa

from dinflow.core.arrays import id_hashes
from dinflow.core.errors import InputError
from dinflow.lake.manifest import Manifest
from dinflow.lake.storage import Lake
from dinflow.service.user_pasts import RowsByUser
from dinflow.settings import Settings
from dinflow.signals.history import Behaviour

BEHAVIOUR = pa.schema({"time": pa.int64(), "item_id": pa.string(), "label": pa.int8()})
TAKEN = pa.schema({"item": pa.uint64()})


def edition_of(manifest: Manifest) -> tuple[str, ...]:
    """Name the folders that a view reads, so that a change in them is noticed."""
    newest = [each.folder for each in manifest.tails[-1:]] + [each.folder for each in manifest.items[-1:]]
    return (*newest, *manifest.event_folders())


class LakeView:
    def __init__(self, settings: Settings, manifest: Manifest) -> None:
        if not manifest.tails:
            raise InputError("The lake has no sequences. `dinflow build` makes them.")
        lake, self.edition, newest = Lake.of(settings), edition_of(manifest), manifest.tails[-1]
        self.end = settings.end_of(newest.last_day)
        """Of the last day that is built."""
        ingested = [each.span.last for each in manifest.sources.values() if each.span and each.origin == "feedback"]
        self.feedback_from = min(self.end, max(ingested, default=0) - settings.events.attribution_ms)
        """The service's impressions before this time are in the sequences, with their final labels."""
        events = sum(day.events for day in manifest.retained_days().values())
        self._tails = RowsByUser(lake.batches(newest.folder, rows=200_000), BEHAVIOUR, events, settings.home)
        pairs = lake.positives(manifest, ["user_id", "item_id"]) if settings.recommend.exclude_taken else ()
        hashed = (batch.append_column("item", pa.array(id_hashes(batch["item_id"]))) for batch in pairs)
        self._taken = RowsByUser(hashed, TAKEN, events, settings.home)

    def past_of(self, user: str) -> tuple[list[Behaviour], np.ndarray]:
        """The user's newest behaviours, and the hashes of every item taken, which a history is too short to tell."""
        (key,) = id_hashes([user])
        behaviours = map(Behaviour, *self._tails.of(key).to_pydict().values(), strict=True)
        return list(behaviours), self._taken.of(key)["item"].to_numpy()
