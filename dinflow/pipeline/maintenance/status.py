"""Where a project stands: its lake, its versions and its promotions."""

from dataclasses import dataclass, field
from datetime import date

from dinflow.lake.manifest import Manifest
from dinflow.lake.storage import Lake
from dinflow.pipeline.maintenance.space import space_used
from dinflow.registry.promotions import Record, promotions
from dinflow.registry.staleness import age_of
from dinflow.registry.versions import CHALLENGER, Registry, Version, existing_registries
from dinflow.settings import Settings
from dinflow.settings.mlflow_address import redact, tracking_uri


@dataclass
class ModelStatus:
    """The aliases, versions and promotions of one registered model."""

    paused: bool = False
    champion: Version | None = None
    age_days: float | None = None
    """The champion's."""
    challenger: Version | None = None
    versions: list[Version] = field(default_factory=list)
    promotions: list[Record] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)


@dataclass(kw_only=True)
class Status(ModelStatus):
    """The project's status. The inherited fields are the ranker's."""

    name: str
    store: str
    promotion: str
    days: list[date]
    partial_days: list[date]
    drn: ModelStatus
    space: dict[str, int]
    """Bytes by part."""


def project_status(settings: Settings) -> Status:
    manifest = Lake.of(settings).manifest()
    days = manifest.built_days()
    partial_days = sorted(day for day in manifest.days if not days or day > days[-1])
    statuses = {policy: _model_status(registry, manifest) for policy, registry in existing_registries(settings).items()}
    return Status(
        **vars(statuses.get("ranker", ModelStatus())),
        name=settings.name,
        store=redact(tracking_uri(settings)),
        promotion=settings.promotion,
        days=days,
        partial_days=partial_days,
        drn=statuses.get("drn", ModelStatus()),
        space=space_used(settings),
    )


def _model_status(registry: Registry, manifest: Manifest) -> ModelStatus:
    with promotions(registry) as state:
        days, stale = age_of(state.champion, manifest, registry.settings) if state.champion else (None, None)
        problems = [problem for problem in (stale, registry.problem) if problem]
        challenger, versions = registry.alias(CHALLENGER), registry.versions()
        return ModelStatus(state.paused, state.champion, days, challenger, versions, state.records, problems)
