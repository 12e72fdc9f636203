"""What batch recommendations and the service add to the model's own scoring. One line of JSON a measurement."""

import argparse
import json
import subprocess
import sys
import time
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from http.client import HTTPConnection
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import mlflow
import numpy as np
import pandas as pd

from benchmarks.generated_log import add_days, day, new_project, seconds_of
from dinflow.core.days import now_ms
from dinflow.lake.storage import Lake
from dinflow.registry.versions import Registry
from dinflow.service.live import LiveState
from dinflow.settings import load_settings
from dinflow.signals.history import history_columns
from dinflow.signals.top_k import SIGNALS, packed

PORT, USERS, CANDIDATES, CLIENTS = 8765, 200, 500, 4


def champion_and_lake(config: Path) -> tuple[Any, LiveState]:
    registry = Registry(settings := load_settings(config))
    return mlflow.pyfunc.load_model(registry.uri(registry.champion())), LiveState(
        settings, Lake.of(settings).manifest()
    )


def request_of(live: LiveState, user: str, candidates: list[str] | None = None) -> dict[str, Any]:
    history, taken = live.history(user, now_ms())
    ids, values = live.candidates(user, history, now_ms(), candidates, 10, taken)
    return {"user_id": user, "candidates": ids, SIGNALS: packed(values), **history_columns(history)}


def batch(config: Path, options: list[str]) -> None:
    """Candidates a second: the job's, from reading the lake to the finished file, and the model's on the same users."""
    command = [sys.executable, "-m", "dinflow", "recommend", "--json", f"--config={config}", *options]
    report = json.loads(subprocess.check_output(command))
    (model, lake), count = champion_and_lake(config), load_settings(config).recommend.candidates
    users = pd.read_parquet(report["out"])["user_id"].drop_duplicates().sample(1000, random_state=0)
    requests = pd.DataFrame([request_of(lake, user) for user in users])
    model.predict(requests[:200])
    started = time.perf_counter()
    model.predict(requests)
    rates = {
        "model_per_s": len(users) / (time.perf_counter() - started),
        "job_per_s": report["users"] / report["seconds"],
    }
    print(json.dumps(report | {name: round(count * rate) for name, rate in rates.items()}))


@contextmanager
def served(config: Path) -> Iterator[int]:
    """Yields the id of the service's process, once it is ready."""
    command = [sys.executable, "-m", "dinflow", "serve", f"--config={config}", f"--port={PORT}"]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        try:
            process.stdout.readline()
            yield process.pid
        finally:
            process.terminate()


def post(connection: HTTPConnection, path: str, body: dict[str, Any]) -> tuple[int, dict[str, Any]]:
    connection.request("POST", path, json.dumps(body), {"Content-Type": "application/json"})
    answer = connection.getresponse()
    return answer.status, json.load(answer)


def ask_of(random: np.random.Generator) -> dict[str, Any]:
    return {
        "user_id": str(random.integers(USERS)),
        "candidates": random.choice(5000, CANDIDATES, False).astype(str).tolist(),
    }


def latency(config: Path, asking: Callable[[np.random.Generator], dict[str, Any]] = ask_of) -> dict[str, float]:
    """One request at a time, each also scored here, so that both meet the same noise."""
    (model, lake), connection = champion_and_lake(config), HTTPConnection("127.0.0.1", PORT)
    random, seconds = np.random.default_rng(0), []
    for _ in range(1050):
        frame = pd.DataFrame([request_of(lake, *(ask := asking(random)).values())])
        started = time.perf_counter()
        model.predict(frame)
        scored = time.perf_counter()
        assert post(connection, "/recommend", ask)[0] == 200
        seconds.append((scored - started, time.perf_counter() - scored))
    (model_median, median), (_, p99) = (1000 * np.percentile(seconds[50:], [50, 99], axis=0)).round(1)
    return {"model_median_ms": model_median, "median_ms": median, "p99_ms": p99}


def load(config: Path, minutes: float) -> dict[str, int]:
    """Clients that never pause, and a promotion halfway."""
    end = time.monotonic() + 60 * minutes

    def client(seed: int) -> Counter[str]:
        connection, random, outcomes = HTTPConnection("127.0.0.1", PORT), np.random.default_rng(seed), Counter[str]()
        while time.monotonic() < end:
            status, answer = post(connection, "/recommend", ask_of(random))
            outcomes[f"recommend {status}, version {answer.get('version')}"] += 1
            if status == 200 and random.random() < 0.3:
                feedback = {"request_id": answer["request_id"], "clicked": [answer["items"][0]["item_id"]]}
                outcomes[f"feedback {post(connection, '/feedback', feedback)[0]}"] += 1
        return outcomes

    with ThreadPoolExecutor(CLIENTS) as pool:
        clients = pool.map(client, range(CLIENTS))
        time.sleep(30 * minutes)
        seconds_of("-m", "dinflow", "promote", 1, "--config", config)
        return sum(clients, Counter())


def service(minutes: float) -> None:
    """On a generated log, in which most users have full histories."""
    with TemporaryDirectory() as folder:
        config = new_project(Path(folder))
        add_days(config, range(10), 5_000, USERS)
        seconds_of("-m", "dinflow", "run", "--config", config, "--from", day(8))
        with served(config):
            print(json.dumps(latency(config)), flush=True)
            print(json.dumps(load(config, minutes)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    commands = parser.add_subparsers(dest="command", required=True)
    commands.add_parser("batch", help="further options go to `dinflow recommend`").add_argument("config", type=Path)
    commands.add_parser("service").add_argument("--minutes", type=float, default=5)
    given, options = parser.parse_known_args()
    if given.command == "batch":
        batch(given.config, options)
    else:
        service(given.minutes)


if __name__ == "__main__":
    main()
