"""`dinflow status`, `promote`, `rollback` and `resume`."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from dinflow.cli.options import DEFAULT_CONFIG, AsJson, Config, PolicyName, console, emit_json
from dinflow.core.errors import InputError

if TYPE_CHECKING:
    from dinflow.registry.promotions import Promotions, Record

# An MLflow tag, which holds the record, has a limited length.
LONGEST_NOTE = 500


def _check_note(note: str) -> str:
    if len(note) > LONGEST_NOTE:
        raise typer.BadParameter(f"it has {len(note):,} characters; keep it to {LONGEST_NOTE}.")
    if not note.isprintable():
        raise typer.BadParameter("write one line of printable text.")
    return note


Note = Annotated[str, typer.Option("--reason", callback=_check_note, help="Why; kept in the record.")]


def status(config: Config = DEFAULT_CONFIG, as_json: AsJson = False) -> None:
    """Show the champion, versions, lake and promotions."""
    from dinflow.cli.status_view import show_status
    from dinflow.pipeline.maintenance.status import project_status
    from dinflow.settings import load_settings

    settings = load_settings(config)
    current = project_status(settings)
    if as_json:
        emit_json(current)
    else:
        show_status(current, settings.timezone)


def promote(
    version: Annotated[int, typer.Argument(metavar="VERSION", help="A number from `dinflow status`.")],
    config: Config = DEFAULT_CONFIG,
    policy: PolicyName = "ranker",
    note: Note = "",
    as_json: AsJson = False,
) -> None:
    """Make a version the champion, whatever the gate said.

    Going back to an older version pauses automatic promotion.
    """
    unchanged = f"Version {version} is the champion already."
    _change(config, policy, as_json, lambda state: state.promote(version, note), unchanged)


def rollback(
    config: Config = DEFAULT_CONFIG, policy: PolicyName = "ranker", note: Note = "", as_json: AsJson = False
) -> None:
    """Bring back the previous champion, and pause automatic promotion."""
    _change(config, policy, as_json, lambda state: state.rollback(note))


def resume(
    config: Config = DEFAULT_CONFIG, policy: PolicyName = "ranker", note: Note = "", as_json: AsJson = False
) -> None:
    """Turn automatic promotion back on."""
    _change(config, policy, as_json, lambda state: state.resume(note), "Automatic promotion is not paused.")


def _change(
    config: Path,
    policy: PolicyName,
    as_json: bool,
    change: Callable[[Promotions], Record | None],
    unchanged: str = "",
) -> None:
    from dinflow.registry.promotions import pause_notice, promotions
    from dinflow.registry.versions import Registry
    from dinflow.settings import load_settings
    from dinflow.settings.mlflow_address import store_exists

    settings = load_settings(config)
    if not store_exists(settings):
        raise InputError(f"{settings.name} has no versions yet. `dinflow run` trains the first.")
    with promotions(Registry(settings, policy)) as state:
        record = change(state)
    if as_json:
        emit_json({"champion": state.champion, "paused": state.paused, "record": record})
        return
    message = record.reason if record else unchanged
    console.print(message, soft_wrap=True)
    if state.paused and pause_notice(policy) not in message:
        console.print(pause_notice(policy), style="bold yellow")
    if settings.promotion == "manual":
        console.print("The settings say `promotion: manual`, so the gate sets only @challenger.", soft_wrap=True)
