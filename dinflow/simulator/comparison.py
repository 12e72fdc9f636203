"""Every policy on one seed's users, as an MLflow run with plots over time."""

from collections.abc import Callable
from dataclasses import asdict, dataclass

import mlflow
import pandas as pd
from matplotlib.figure import Figure

from dinflow.registry.store import Store
from dinflow.settings import Settings
from dinflow.settings.mlflow_address import redact
from dinflow.simulator.life_cycle import SimulationRun, SimulationSize, summary
from dinflow.simulator.policies import POLICIES

PLOT = "over_time.png"
HOURS_A_POINT = 8
FULL_SIZE = SimulationSize()


@dataclass(frozen=True)
class Comparison:
    seed: int
    policies: dict[str, dict[str, float]]
    run_id: str
    plot: str
    simulated: bool = True


def compare_policies(
    settings: Settings, seed: int, announce: Callable[[str], None], size: SimulationSize = FULL_SIZE
) -> Comparison:
    # First, so that a store that is down costs no simulation.
    store, simulation, served = Store(settings, settings.name), SimulationRun(settings, seed, size), {}
    for name, new_policy in POLICIES.items():
        announce(name)
        served[name] = simulation.run(new_policy)
    totals = {name: summary(requests) for name, requests in served.items()}
    curves = {name: _over_time(requests) for name, requests in served.items()}
    with mlflow.start_run(experiment_id=store.experiment_id, run_name=f"simulated users, seed {seed}") as run:
        mlflow.log_params({"seed": seed} | asdict(size) | settings.drn.model_dump())
        mlflow.log_metrics({f"{name}/{key}": value for name, own in totals.items() for key, value in own.items()})
        for hour, row in pd.concat(curves, axis=1).iterrows():
            mlflow.log_metrics({f"over_time/{key}/{name}": value for (name, key), value in row.items()}, step=int(hour))
        mlflow.log_figure(_plot(curves), PLOT)
    return Comparison(seed, totals, run.info.run_id, redact(f"{run.info.artifact_uri}/{PLOT}"))


def _over_time(requests: pd.DataFrame) -> pd.DataFrame:
    ends = (requests["hour"] // HOURS_A_POINT + 1) * HOURS_A_POINT
    return pd.DataFrame({end: summary(part) for end, part in requests.groupby(ends)}).T


def _plot(curves: dict[str, pd.DataFrame]) -> Figure:
    figure = Figure(figsize=(13, 7), layout="constrained")
    figure.suptitle(f"Simulated users, by {HOURS_A_POINT} hours since the offline training")
    for axes, metric in zip(figure.subplots(2, 3).flat, next(iter(curves.values())), strict=True):
        axes.set_title(metric.replace("_", " "))
        for name, curve in curves.items():
            axes.plot(curve[metric], label=name, linewidth=2.2 if name == "drn" else 1.1)
    figure.legend(*axes.get_legend_handles_labels(), loc="outside right center", frameon=False)
    return figure
