"""Where a project stands: its lake, its versions and its promotions."""

from dataclasses import dataclass, field
from datetime import date

from dinflow.core.lake import Lake
from dinflow.core.promotions import Record, promotions
from dinflow.core.registry import CHALLENGER, Registry, Version
from dinflow.core.settings import Settings
from dinflow.core.tracking import redact, store_exists, tracking_uri


@dataclass
class Status:
    name: str
    store: str
    promotion: str
    days: list[date]
    partial_days: list[date]
    paused: bool = False
    champion: Version | None = None
    challenger: Version | None = None
    versions: list[Version] = field(default_factory=list)
    promotions: list[Record] = field(default_factory=list)


def project_status(settings: Settings) -> Status:
    manifest = Lake.of(settings).manifest()
    days = manifest.built_days()
    partial_days = sorted(manifest.days.keys() - set(days))
    status = Status(settings.name, redact(tracking_uri(settings)), settings.promotion, days, partial_days)
    if store_exists(settings):
        registry = Registry(settings)
        with promotions(registry) as state:
            status.paused, status.champion, status.promotions = state.paused, state.champion, state.records
            status.challenger, status.versions = registry.alias(CHALLENGER), registry.versions()
    return status
