"""The samples that a day's models learn from, and their split by time."""

from dataclasses import dataclass
from datetime import date
from functools import cached_property

from dinflow.core.errors import InputError
from dinflow.lake.manifest import MIN_LOOK_BACK
from dinflow.lake.storage import Lake
from dinflow.settings import Settings
from dinflow.training.data.sample_rows import SampleRows, Span


@dataclass(frozen=True)
class Split:
    train: Span
    validation: Span
    gate: Span


class Window(SampleRows):
    """The newest whole days up to `day` that hold `training.window_events`, in one pinned manifest."""

    def __init__(self, settings: Settings, day: date) -> None:
        manifest = Lake.of(settings).manifest()
        if day not in manifest.built_days():
            raise InputError(f"The lake has no samples for {day}. Build them with `dinflow run --day {day}`.")
        self.days, self.counted_days = manifest.training_days(day, settings.training.window_events)
        span = Span(settings.start_of(self.days[0]), manifest.settled(settings.end_of(day)))
        folders = [partition.folder for partition in manifest.samples_between(self.days[0], day)]
        super().__init__(settings, manifest, day, folders, span)
        self.look_back = max(MIN_LOOK_BACK, len(self.days))
        """Days of item statistics."""
        self.counted_partitions = manifest.samples_between(self.counted_days[0], day)
        self.fingerprints = {each: totals.fingerprint for each, totals in manifest.days.items()}
        self.data_fingerprint = self.fingerprints[day]

    @cached_property
    def split(self) -> Split:
        held_out = self.held_out_size()
        gate = self.newest(held_out, before=self.span.end)
        validation = self.newest(held_out, before=gate.start)
        return Split(Span(self.span.start, validation.start), validation, gate)
