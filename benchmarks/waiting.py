"""Seconds that a user waits, each in a new process, on a generated log of eight days. One line of JSON each."""

import argparse
import json
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.generated_log import add_days, new_project, seconds_of, step_seconds

MODELS = ("din", "dien")
# Airflow's DAG processor has Airflow loaded already, so the clock starts after that import.
PARSE = """
import os, sys, time
os.environ["AIRFLOW_HOME"], os.environ["DINFLOW_CONFIG"] = sys.argv[1:]
import airflow.sdk, airflow.providers.standard.operators.python
started = time.perf_counter()
import dinflow.dags.project
print(round(time.perf_counter() - started, 2))
"""
LOAD = "import sys, mlflow; mlflow.set_tracking_uri(sys.argv[1]); mlflow.pyfunc.load_model(sys.argv[2])"


def waits(folder: Path, events: int) -> Iterator[tuple[str, float]]:
    def command(*words: str) -> float:
        return seconds_of("-m", "dinflow", *words, "--config", config)

    config = new_project(folder, json.dumps(MODELS))
    add_days(config, range(7), events, events // 10)
    yield "--help", seconds_of("-m", "dinflow", "--help")
    yield "check", command("check")
    yield "first run", command("run")
    yield "run with nothing to do", command("run")
    yield "status", command("status")
    parsing = subprocess.check_output([sys.executable, "-c", PARSE, folder / "airflow", config])
    yield "parsing the DAG", float(parsing.split()[-1])
    add_days(config, range(7, 8), events, events // 10)
    yield "warm day: build", step_seconds(config, "build", 7)
    for model in MODELS:
        yield f"warm day: train_{model}", step_seconds(config, "train", 7, model)
    yield "warm day: gate", step_seconds(config, "gate", 7)
    store = f"sqlite:///{folder / '.dinflow' / 'mlflow.db'}"
    yield "loading the champion", seconds_of("-c", LOAD, store, "models:/generated-ranker@champion")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("events", type=int, help="a day")
    events = parser.parse_args().events
    with TemporaryDirectory() as folder:
        for wait, seconds in waits(Path(folder), events):
            print(json.dumps({"wait": wait, "seconds": seconds}), flush=True)


if __name__ == "__main__":
    main()
