"""AUC of a project's registered champion on later days, each row scored with its own earlier history.

dinflow run --day 2022-05-06
python benchmarks/next_days.py dinflow.yaml 2022-05-07 2022-05-08
"""

import argparse
import json
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import mlflow.pyfunc
import numpy as np
import pandas as pd

from dinflow.registry.versions import CHAMPION, Registry
from dinflow.settings import load_settings
from dinflow.training.metrics import quality


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("config", type=Path)
    parser.add_argument("first")
    parser.add_argument("last")
    arguments = parser.parse_args()
    with TemporaryDirectory() as scratch:
        out = Path(scratch) / "samples.parquet"
        options = ["--config", arguments.config, "--from", arguments.first, "--day", arguments.last, "--out", out]
        subprocess.run([sys.executable, "-m", "dinflow", "export", "samples", *options], check=True, stdout=sys.stderr)
        rows = pd.read_parquet(out)
    requests = rows.drop(columns=["item_id", "label"]).assign(candidates=[[item] for item in rows["item_id"]])
    registry = Registry(load_settings(arguments.config))
    champion = registry.alias(CHAMPION)
    for version in registry.versions():
        if version.day == champion.day:
            scores = np.concatenate(mlflow.pyfunc.load_model(registry.uri(version)).predict(requests)["scores"])
            line = {"model": version.model, "champion": version == champion, "rows": len(rows)}
            print(json.dumps(line | quality(rows["label"].to_numpy(), scores)), flush=True)


if __name__ == "__main__":
    main()
