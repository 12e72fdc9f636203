"""Remove old versions, and the feedback and recommendations of the days that the lake no longer has."""

from datetime import date
from pathlib import Path

from dinflow.jobs.plan.source_names import source_name
from dinflow.lake.storage import Lake
from dinflow.registry.artifacts import repository
from dinflow.registry.promotions import Promotions, champion_history, promotions
from dinflow.registry.versions import CHECKPOINT, EXTERNAL, Policy, Registry, Version, existing_registries
from dinflow.settings import Settings

FILES_TAG = "files"


def newest_trained_day(settings: Settings) -> date | None:
    """The newest day that the ranker has a version for, or else DRN."""
    for registry in existing_registries(settings).values():
        if days := [version.day for version in registry.versions() if version.model != EXTERNAL]:
            return max(days)
    return None


def remove_old_versions(settings: Settings, dry_run: bool) -> dict[Policy, list[Version]]:
    """Delete expired versions and their files. Their runs stay, with their metrics."""
    removed: dict[Policy, list[Version]] = {}
    for policy, registry in existing_registries(settings).items() if settings.retention.versions else ():
        registry.require_own_files()
        with promotions(registry) as state:
            removed[policy] = _expired(registry, state)
            for version in [] if dry_run else removed[policy]:
                registry.client.delete_model_version(registry.name, str(version.version))
        # After the versions: a crash may leave files for the next time, but never a version without them.
        if not dry_run:
            _remove_files_without_a_version(registry)
    return removed


def remove_old_files(settings: Settings, horizon: date, dry_run: bool) -> list[Path]:
    """Delete lists and feedback from before the horizon. Feedback goes only once the lake has all of it."""
    if horizon == date.min:
        return []
    old = [path for path in settings.recommendations_folder.glob("????-??-??.parquet") if path.stem < str(horizon)]
    sources = Lake.of(settings).manifest().sources
    for path in settings.feedback_folder.glob("*.jsonl"):
        source = sources.get(source_name(str(path), settings))
        if (
            source
            and source.size == path.stat().st_size
            and source.span
            and source.span.last < settings.start_of(horizon)
        ):
            old.append(path)
    for path in [] if dry_run else old:
        path.unlink(missing_ok=True)
    return sorted(old)


def _expired(registry: Registry, state: Promotions) -> list[Version]:
    from dinflow.training.life_cycle.lineage import distrusted

    versions = registry.versions()
    own = sorted((each for each in versions if each.model != EXTERNAL), key=lambda each: (each.age_order, each.version))
    untrusted, target = distrusted(versions, state.records), state.rollback_target()
    needed = {each.version for each in own[-(registry.settings.retention.versions or 0) :]}
    # The next warm start's parents; and the newest day's, or a rerun of that day would train them again.
    needed |= set({each.model: each.version for each in own if each.version not in untrusted}.values())
    needed |= {each.version for each in own if each.age_order == own[-1].age_order}
    needed |= {*champion_history(state.records)[-1:], *([target.version] if target else [])}
    return [each for each in own if each.version not in needed and not _is_in_use(registry, each)]


def _is_in_use(registry: Registry, version: Version) -> bool:
    """Whether the version has an alias, or a copy in any registered model."""
    aliased = registry.client.get_model_version(registry.name, str(version.version)).aliases
    return bool(aliased) or len(registry.client.search_model_versions(f"run_id = '{version.run_id}'")) > 1


def _remove_files_without_a_version(registry: Registry) -> None:
    """Delete the files of runs that have no version: expired, deleted in MLflow, or killed in training."""
    client, trainings = registry.client, "attributes.status != 'RUNNING' and tags.start LIKE '%'"
    for run in client.search_runs([registry.experiment_id], trainings, max_results=50_000):
        run_id = run.info.run_id
        if FILES_TAG in run.data.tags or client.search_model_versions(f"run_id = '{run_id}'"):
            continue
        repository(run.info.artifact_uri).delete_artifacts(CHECKPOINT)
        for model in client.search_logged_models([registry.experiment_id], f"source_run_id = '{run_id}'"):
            repository(model.artifact_location).delete_artifacts()
            client.delete_logged_model(model.model_id)
        client.set_tag(run_id, FILES_TAG, "removed by retention")
