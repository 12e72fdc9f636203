"""A folder of transitions in the lake: the requests to replay, and the later ones that are held out."""

from functools import cached_property

import numpy as np
import pandas as pd

from dinflow.core.days import HOUR_MS, day_of
from dinflow.core.errors import DinflowError
from dinflow.lake.manifest import MIN_LOOK_BACK
from dinflow.lake.storage import Lake
from dinflow.settings import Settings
from dinflow.training.data.gate_rows import GateRows, read_rows, users_and_times
from dinflow.training.data.sample_rows import SampleRows, Span
from dinflow.training.data.statistics import smoothed


class ReplayWindow(SampleRows):
    def __init__(self, settings: Settings, cutoff: int) -> None:
        manifest = Lake.of(settings).manifest()
        built = next((each for each in manifest.transitions if each.cutoff == cutoff), None)
        if built is None:
            raise DinflowError("The lake has no transitions for this time. Build them again: clear the run's tasks.")
        day, span = day_of(built.until + settings.day_lead - 1, settings.timezone), Span(built.start, built.until)
        super().__init__(settings, manifest, day, [built.folder], span)
        self.data_fingerprint = built.fingerprint

    @cached_property
    def gate(self) -> Span:
        return self.newest(self.held_out_size(), before=self.span.end)

    @cached_property
    def validation(self) -> Span:
        return self.newest(max(self.held_out_size() // 2, 1), before=self.gate.start)

    @cached_property
    def replayed(self) -> Span:
        return self.newest(self.settings.drn.replay_events, before=self.validation.start)

    def table(self, name: str) -> pd.DataFrame:
        return self.lake.table(f"{self.folders[0]}/{name}").to_pandas()

    def gate_rows(self) -> GateRows:
        """Whole requests, since a candidate's Q-value depends on the others."""
        samples, labels = read_rows(self, self.gate)
        starts = request_starts(samples["user_id"].to_numpy(), samples["time"].to_numpy())
        items, sizes = samples["candidates"].explode().to_numpy(), samples["candidates"].map(len).to_numpy()
        candidates = np.split(items, (np.cumsum(sizes) - sizes)[starts[1:]])
        requests = samples.iloc[starts].reset_index(drop=True).assign(candidates=[each.tolist() for each in candidates])
        users, times = users_and_times(self.settings, samples)
        counts, before = self.table("counts"), (self.gate.start - self.span.end) // HOUR_MS
        recent = counts[counts["hour"].between(before - 24 * self._look_back(), before - 1)]
        totals = recent.groupby("item_id")[["shown", "taken"]].sum()
        amounts, (shown, taken) = totals.reindex(items, fill_value=0).to_numpy().T, totals.sum()
        popularity = amounts[1] if self.settings.sampled else smoothed(amounts, (taken + 1) / (shown + 2))
        return GateRows(requests, labels, users, times, popularity, amounts[0] == 0)

    def _look_back(self) -> float:
        """In days, as for a ranker's gate."""
        return max(MIN_LOOK_BACK, (self.span.end - self.span.start) / (24 * HOUR_MS))


def request_starts(users: np.ndarray, times: np.ndarray) -> np.ndarray:
    """The lake keeps a request's samples together."""
    return np.flatnonzero(np.append(True, (users[1:] != users[:-1]) | (times[1:] != times[:-1])))
