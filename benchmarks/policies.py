"""The simulator's policies over several seeds: means, and clicks against a rival with a 95% interval."""

import argparse
import json
import sys
from functools import partial

import pandas as pd
from scipy import stats

from dinflow.simulator.life_cycle import SimulationRun, SimulationSize, summary
from dinflow.simulator.policies import POLICIES
from dinflow.simulator.settings import site_settings


def gain(clicks: pd.DataFrame, policy: str, rival: str) -> str:
    """Seed by seed, since both met the same users."""
    gains = clicks[policy] / clicks[rival] - 1
    return f"{gains.mean():+.1%} ± {stats.t.ppf(0.975, len(gains) - 1) * gains.sem():.1%}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, nargs="+", default=range(10))
    parser.add_argument("--policies", nargs="+", default=list(POLICIES), help='a name, or linucb{"width":0.3}')
    parser.add_argument("--rivals", nargs="*", default=["linucb", "dn"])
    given, rows = parser.parse_args(), []
    for seed in given.seeds:
        simulation = SimulationRun(site_settings(None), seed, SimulationSize())
        for policy in given.policies:
            name, brace, options = policy.partition("{")
            served = simulation.run(partial(POLICIES[name], **json.loads(brace + options or "{}")))
            rows.append({"seed": seed, "policy": policy} | summary(served))
            print(json.dumps(rows[-1]), file=sys.stderr, flush=True)
    results = pd.DataFrame(rows)
    table = results.drop(columns="seed").groupby("policy", sort=False).mean().round(3)
    clicks = results.pivot(index="seed", columns="policy", values="clicks")
    for rival in given.rivals:
        table[f"over {rival}"] = [gain(clicks, policy, rival) for policy in table.index]
    print(table.to_string())


if __name__ == "__main__":
    main()
