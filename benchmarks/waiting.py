"""Seconds that a user waits, each in a new process, on a generated log of eight days. One line of JSON each."""

import argparse
import json
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.generated_log import add_days, new_project, seconds_of, step_seconds

MODELS = ("din", "dien")
# Airflow's DAG processor has Airflow loaded already, so that import is taken off.
AIRFLOW = "import airflow.sdk, airflow.providers.standard.operators.python;"
PARSE = "import sys, pathlib; from dinflow.dags.daily import daily_dag; daily_dag(pathlib.Path(sys.argv[1]))"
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
    airflow = f"import os; os.environ['AIRFLOW_HOME'] = {str(folder / 'airflow')!r}; {AIRFLOW}"
    alone = min(seconds_of("-c", airflow) for _ in range(3))
    yield "parsing the DAG", round(min(seconds_of("-c", airflow + PARSE, config) for _ in range(3)) - alone, 2)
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
