"""Our speed over the fastest peer's, measured in one run and printed as a table.

A short run of each peer finds the fastest. That peer and dinflow then each train on the whole set, in a process of
their own, until the test AUC falls.
"""

import argparse
import json
import subprocess
import sys
import time
from pathlib import Path
from typing import Any

# Each peer's environment and models. DeepCTR's DIEN with AUGRU does not run on the TensorFlow that it needs.
PEERS = {
    "deepctr": ("tf", {"afm", "din"}),
    "deepctr-torch": ("torch", {"din", "dien"}),
    "torch-rechub": ("torch", {"din", "dien"}),
}
COLUMNS = "model | set | peer | training | scoring 500 | seconds to the peer's AUC | best AUC"

Line = dict[str, Any]


def lines(*command: object) -> list[Line]:
    """The command's lines of JSON up to a fall in AUC, each with the seconds since the process began."""
    found: list[Line] = []
    started = time.perf_counter()
    with subprocess.Popen([*map(str, command)], stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as child:
        for text in child.stdout or ():
            if text.startswith("{"):
                found.append(json.loads(text) | {"seconds": time.perf_counter() - started})
                if len(found) > 1 and found[-1]["auc"] < found[-2]["auc"]:
                    child.terminate()
                    break
    if not found:
        sys.exit(f"This printed no figures; run it alone to see why: {' '.join(map(str, command))}")
    return found


def best(found: list[Line], figure: str) -> float:
    return float(max(line[figure] for line in found))


def compare(runner: Path, environments: Path, model: str, samples: Path, epochs: int) -> str:
    commands = {
        peer: [environments / folder / "bin" / "python", runner, peer, model, samples]
        for peer, (folder, models) in PEERS.items()
        if model in models
    }
    short = {peer: lines(*command, "--rows", 25_600) for peer, command in commands.items()}
    fastest = max(short, key=lambda peer: best(short[peer], "train_per_s"))
    theirs = lines(*commands[fastest], "--epochs", epochs)
    ours = lines(sys.executable, "-m", "benchmarks.flat", model, samples, "--epochs", epochs)
    scoring = lines(sys.executable, "-m", "benchmarks.scoring", model, samples)
    every = [*theirs, *(line for found in short.values() for line in found)]
    cells = [model, samples.name, fastest]
    for found, figure in ((ours, "train_per_s"), (scoring, "score_per_s")):
        own, other = best(found, figure), best(every, figure)
        cells.append(f"**{own / other:.1f}x** ({own:,.0f} / {other:,.0f})")
    auc = best(theirs, "auc")
    own, other = (next((line["seconds"] for line in found if line["auc"] >= auc), 0) for found in (ours, theirs))
    cells.append(f"**{other / own:.1f}x** ({own:.0f} / {other:.0f})" if own else f"not reached ({other:.0f})")
    return f"| {' | '.join(cells)} | {best(ours, 'auc'):.4f} / {auc:.4f} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("runner", type=Path, help="a script that takes a peer's name, then the arguments of flat.py")
    parser.add_argument("environments", type=Path, help="a folder with the virtual environments tf and torch")
    parser.add_argument("samples", type=Path, nargs="+")
    parser.add_argument("--models", nargs="+", default=["din", "dien", "afm"])
    parser.add_argument("--epochs", type=int, default=3)
    given = parser.parse_args()
    print(f"| {COLUMNS} |\n|{'---|' * (COLUMNS.count('|') + 1)}")
    for model in given.models:
        for samples in given.samples:
            print(compare(given.runner, given.environments, model, samples, given.epochs), flush=True)


if __name__ == "__main__":
    main()
