"""`dinflow forget` and `dinflow retention`."""

from collections.abc import Sequence
from datetime import date
from pathlib import Path
from typing import Annotated

import typer

from dinflow.cli.options import DEFAULT_CONFIG, AsJson, Config, console, emit_json
from dinflow.settings import load_settings

Users = Annotated[Path, typer.Option("--users", metavar="FILE", help="A text file with one user id on each line.")]
DryRun = Annotated[bool, typer.Option("--dry-run", help="Say what would be removed, and remove nothing.")]


def forget(users: Users, config: Config = DEFAULT_CONFIG, as_json: AsJson = False) -> None:
    """Remove users from the lake, feedback and recommendations, for good.

    Later builds leave them out, and the next training starts cold. Your own source files are not changed.
    """
    from dinflow.pipeline.maintenance.forget import forget as forget_users

    outcome, name = forget_users(config, users), load_settings(config).name
    if as_json:
        emit_json(outcome)
        return
    lines = [
        f"Ids in {users}: {outcome.users:,}, of which {outcome.users - outcome.new:,} were forgotten before.",
        f"Removed {outcome.events:,} events, {outcome.feedback_lines:,} lines of feedback and "
        f"{outcome.recommendations:,} recommendations.",
    ]
    if outcome.new and not outcome.events:
        lines.append("The lake had no event of these users. Check that the ids are written as in the log.")
    holders = {policy: versions for policy, versions in outcome.versions.items() if versions}
    for policy, versions in holders.items():
        lines.append(
            f"Versions of {name}-{policy} that still hold them: {', '.join(str(v.version) for v in versions)}."
        )
    advice = "Train new ones, then let `retention.versions` remove these with their files."
    console.print("\n".join([*lines, advice if holders else "No version holds them."]), soft_wrap=True)


def retention(config: Config = DEFAULT_CONFIG, dry_run: DryRun = False, as_json: AsJson = False) -> None:
    """Remove old days from the lake, and old versions, as `retention` in the settings says."""
    from dinflow.jobs.maintenance.expiry import expiry
    from dinflow.lake.storage import Lake
    from dinflow.pipeline.maintenance.retention import newest_trained_day, remove_old_files, remove_old_versions
    from dinflow.pipeline.spark.submit import submit

    settings = load_settings(config)
    trained = newest_trained_day(settings)
    days, horizon, spared = expiry(settings, Lake.of(settings).manifest(), trained)
    if days and not dry_run:
        days = [date.fromisoformat(day) for day in submit(config, "retention", {"--day": trained})["days"]]
    files = remove_old_files(settings, horizon, dry_run) if settings.retention.days else []
    versions = remove_old_versions(settings, dry_run)
    if as_json:
        emit_json({"dry_run": dry_run, "days": days, "spared_days": spared, "files": files, "versions": versions})
        return
    if not settings.retention.is_set:
        console.print("Retention is off. Set it as in `retention: {days: 90, versions: 20}`.")
        return
    lines = [
        "Would remove:" if dry_run else "Removed:",
        f"  days of the lake: {_span(days)}",
        f"  files of feedback and recommendations: {len(files):,}",
        *(
            f"  versions of {settings.name}-{policy}: {', '.join(str(each.version) for each in own) or 'none'}"
            for policy, own in versions.items()
        ),
    ]
    if spared:
        lines.append(
            f"Days kept beyond `retention.days`, for `training.window_events` and `drn.replay_events`: {_span(spared)}"
        )
    console.print("\n".join(lines), soft_wrap=True)


def _span(days: Sequence[date]) -> str:
    return f"{len(days):,}, from {days[0]} to {days[-1]}" if days else "none"
