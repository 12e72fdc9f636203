"""The signals as they stood at a time, from the lake's events. Memory does not grow with the lake."""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dinflow.core.days import DAY_MS, day_of
from dinflow.lake.manifest import Manifest
from dinflow.lake.storage import Lake
from dinflow.settings import Settings
from dinflow.signals.state import EVENTS, Signals
from dinflow.signals.values import LOOK_BACK

SLICE = 2 * LOOK_BACK  # events of each kind that a replay holds beyond the look-back


def signals_at(settings: Settings, manifest: Manifest, until: int) -> Signals:
    """For requests from `until` on. What the newest catalogue calls unavailable is never retrieved."""
    lake = Lake.of(settings)
    unavailable = (lake.table(each.folder, ~pc.field("available"), ["id"])["id"] for each in manifest.items[-1:])
    signals = Signals(settings.events.anonymous, (item for ids in unavailable for item in ids.to_pylist()))
    signals.add(_newest_events(settings, manifest, until, LOOK_BACK))
    return signals


def slices(settings: Settings, manifest: Manifest, until: int) -> Iterator[tuple[Signals, int, int]]:
    """Yield signals with the times that they can be asked about: after the first, up to the second. Newest first."""
    while until > 0:
        signals = Signals(settings.events.anonymous)
        signals.add(_newest_events(settings, manifest, until, LOOK_BACK + SLICE))
        cut_off = (log for log in (signals.taken, signals.passed) if len(log) > LOOK_BACK + SLICE // 2)
        after = max((int(log.events.times[LOOK_BACK - 1]) for log in cut_off), default=0)
        yield signals, after, until
        until = after


def _newest_events(settings: Settings, manifest: Manifest, until: int, count: int) -> pa.Table:
    """So many of each label that were known before `until`, and all that share the time of the oldest."""
    lake, last = Lake.of(settings), day_of(until + DAY_MS, settings.timezone)
    kept = {label: [EVENTS.empty_table()] for label in ([1] if settings.sampled else [0, 1])}
    since = dict.fromkeys(kept, 0)

    def prune(label: int) -> None:
        times = (events := pa.concat_tables(kept[label]))["time"].to_numpy()
        since[label] = int(np.partition(times, -count)[-count]) if len(times) >= count else 0
        kept[label] = [events.filter(times >= since[label])]

    ends = {part.folder: settings.end_of(part.last_day) + DAY_MS for part in manifest.events}
    for folder in reversed(manifest.event_folders(last=last)):
        if ends.get(folder, until) < min(since.values()):
            break
        for events in lake.known_events(manifest, folder):
            for label, parts in kept.items():
                wanted = (pc.field("label") == label) & (pc.field("time") >= since[label]) & (pc.field("time") < until)
                parts.append(events.filter(wanted).cast(EVENTS))
                if sum(map(len, parts)) > 2 * count + len(parts[0]):
                    prune(label)
        for label in kept:
            prune(label)
    return pa.concat_tables(parts[0] for parts in kept.values())
