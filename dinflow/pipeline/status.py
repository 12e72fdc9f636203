"""Where a project stands: its lake, its versions and its promotions."""

from dataclasses import dataclass, field
from datetime import date

from dinflow.core.lake import Lake
from dinflow.core.promotions import Record, promotions
from dinflow.core.registry import CHALLENGER, Registry, Version, existing_registries
from dinflow.core.settings import Settings
from dinflow.core.tracking import redact, tracking_uri


@dataclass
class Standing:
    """Of one registered model."""

    paused: bool = False
    champion: Version | None = None
    challenger: Version | None = None
    versions: list[Version] = field(default_factory=list)
    promotions: list[Record] = field(default_factory=list)


@dataclass(kw_only=True)
class Status(Standing):
    """The standing is the ranker's."""

    name: str
    store: str
    promotion: str
    days: list[date]
    partial_days: list[date]
    drn: Standing


def project_status(settings: Settings) -> Status:
    manifest = Lake.of(settings).manifest()
    days = manifest.built_days()
    partial_days = sorted(day for day in manifest.days if not days or day > days[-1])
    standings = {policy: _standing(registry) for policy, registry in existing_registries(settings).items()}
    return Status(
        **vars(standings.get("ranker", Standing())),
        name=settings.name,
        store=redact(tracking_uri(settings)),
        promotion=settings.promotion,
        days=days,
        partial_days=partial_days,
        drn=standings.get("drn", Standing()),
    )


def _standing(registry: Registry) -> Standing:
    with promotions(registry) as state:
        return Standing(state.paused, state.champion, registry.alias(CHALLENGER), registry.versions(), state.records)
