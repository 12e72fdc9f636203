"""Run the project's DAGs for given days without a scheduler, all in one child process."""

import json
import os
import sys
from collections.abc import Callable
from dataclasses import asdict, dataclass
from datetime import date
from typing import Any

from dinflow.core.errors import DinflowError
from dinflow.stack.airflow_home import AirflowHome


@dataclass(frozen=True)
class TaskResult:
    day: str
    task: str
    succeeded: bool
    message: str


def run_dags_once(home: AirflowHome, days: dict[str, list[date]], on_task: Callable[[TaskResult], None]) -> None:
    """Run each kind of DAG for its `days`, without a scheduler, until a run fails.

    The runs stay in Airflow's database, for the UI to show.
    """
    runs = [f"{dag}:{day}" for dag, own in days.items() for day in own]
    with home.opened() as processes:
        child = processes.start("dags", [__name__, *runs], home.environment(), pipe=True)
        assert child.stdout is not None
        failures = []
        # Read to the end even after a failure, so that Airflow finishes recording the run.
        with child.stdout as lines:
            for line in lines:
                outcome = TaskResult(**json.loads(line))
                if outcome.succeeded:
                    on_task(outcome)
                else:
                    failures.append(f"{outcome.task} failed for {outcome.day}: {outcome.message}")
        if failures:
            raise DinflowError("\n".join([*failures, f"See {processes.log_of('dags')}"]))
        processes.finish("dags")


def _run(runs: list[str]) -> None:
    # Airflow, Spark and TensorFlow all write to standard output, so outcomes get a copy of it to themselves.
    outcomes = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)

    from dinflow.dags import project

    def report(context: Any) -> None:
        error = context.get("exception")
        outcome = TaskResult(context["params"]["day"], context["task"].task_id, error is None, str(error or ""))
        print(json.dumps(asdict(outcome)), file=outcomes, flush=True)

    for name, day in (run.split(":") for run in runs):
        dag = project.DAGS[name]
        for task in dag.tasks:
            task.on_success_callback = task.on_failure_callback = [report]
        if dag.test(logical_date=None, run_conf={"day": day}).state != "success":
            sys.exit(1)


if __name__ == "__main__":
    _run(sys.argv[1:])
