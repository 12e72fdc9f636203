"""`dinflow drn update` and `dinflow drn simulate`."""

from datetime import UTC, datetime
from typing import Annotated

import typer
from rich import box
from rich.table import Column, Table

from dinflow.cli.options import DEFAULT_CONFIG, AsJson, Config, Day, console, emit_json
from dinflow.cli.quiet import quiet
from dinflow.core.errors import InputError
from dinflow.core.progress import progress_console, working

Until = Annotated[
    str | None,
    typer.Option(metavar="TIME", help="Learn up to this time, as 2025-03-08T14:00, and not to the end of a day."),
]
Seed = Annotated[int, typer.Option(min=0, max=2**31 - 1, metavar="N", help="Chooses the simulated users and items.")]


def update(config: Config = DEFAULT_CONFIG, day: Day = None, until: Until = None, as_json: AsJson = False) -> None:
    """Run DRN's major update and its gate, without a scheduler.

    With neither --day nor --until, it learns up to the end of the log's last complete day.
    """
    from dinflow.cli.status_view import show_champion
    from dinflow.core.days import moment_of
    from dinflow.pipeline.build import build_transitions
    from dinflow.pipeline.gate import gate, report_of
    from dinflow.pipeline.maintenance.status import project_status
    from dinflow.pipeline.train import train
    from dinflow.settings import load_settings

    if day and until:
        raise InputError("Give --day or --until, not both.")
    settings, started = load_settings(config), datetime.now(UTC)
    moment = moment_of(until, settings.timezone) if until else None
    with quiet(settings.home, "drn", as_json):
        console.print("Bringing the transitions up to date.")
        cutoff = build_transitions(config, day, moment)
        with working("Updating and judging DRN"):
            version, decision = train(settings, cutoff, "drn"), gate(settings, cutoff)
        console.print(f"{version.day}  {decision.told(started)}", soft_wrap=True)
        if report := report_of(settings, decision, "drn"):
            console.print(f"{version.day}  Report: {report}", soft_wrap=True)
        status = project_status(settings)
    if as_json:
        outcome = {"version": version, "decision": decision, "report": report}
        emit_json(outcome | {"champion": status.drn.champion, "paused": status.drn.paused})
    else:
        show_champion(status, "drn")


def simulate(config: Config = DEFAULT_CONFIG, seed: Seed = 0, as_json: AsJson = False) -> None:
    """Compare DRN with other policies on simulated users.

    It needs no log, and no settings file. With one, it uses its `drn` section and its MLflow store.
    """
    from dinflow.settings import load_settings
    from dinflow.simulator.settings import site_settings
    from dinflow.training.runtime import start_tensorflow

    settings = site_settings(load_settings(config) if config.exists() or config != DEFAULT_CONFIG else None)
    start_tensorflow(settings.home)
    with quiet(settings.home, "drn", as_json):
        from dinflow.simulator.comparison import compare_policies

        comparison = compare_policies(settings, seed, lambda name: progress_console.print(f"Simulating {name}."))
    if as_json:
        emit_json(comparison)
        return
    names = list(next(iter(comparison.policies.values())))
    headings = (Column(name.replace("_", " "), justify="right") for name in names)
    table = Table("policy", *headings, box=box.SIMPLE_HEAD)
    for policy, figures in comparison.policies.items():
        table.add_row(policy, *(f"{figures[name]:,}" if name == "clicks" else f"{figures[name]:.3f}" for name in names))
    console.print(table)
    console.print(f"The users are simulated. Plots over time: {comparison.plot}", soft_wrap=True)
