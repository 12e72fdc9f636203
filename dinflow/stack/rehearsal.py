"""Run the daily DAG for given days without a scheduler, all in one child process."""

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
class Outcome:
    day: str
    task: str
    succeeded: bool
    message: str


def rehearse(home: AirflowHome, days: list[date], on_task: Callable[[Outcome], None]) -> None:
    """Stops after the first day that fails. The runs stay in Airflow's database, for the UI to show."""
    with home.opened() as processes:
        child = processes.start("daily-dag", [__name__, *map(str, days)], home.environment(), pipe=True)
        assert child.stdout is not None
        failures = []
        # Read to the end even after a failure, so that Airflow finishes recording the run.
        with child.stdout as lines:
            for line in lines:
                outcome = Outcome(**json.loads(line))
                if outcome.succeeded:
                    on_task(outcome)
                else:
                    failures.append(f"{outcome.task} failed for {outcome.day}: {outcome.message}")
        if failures:
            raise DinflowError("\n".join([*failures, f"See {processes.log_of('daily-dag')}"]))
        processes.finish("daily-dag")


def _run_days(days: list[str]) -> None:
    # Airflow, Spark and TensorFlow all write to standard output, so outcomes get a copy of it to themselves.
    outcomes = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)

    from dinflow.dags.project import daily

    def report(context: Any) -> None:
        error = context.get("exception")
        outcome = Outcome(context["params"]["day"], context["task"].task_id, error is None, str(error or ""))
        print(json.dumps(asdict(outcome)), file=outcomes, flush=True)

    for task in daily.tasks:
        task.on_success_callback = task.on_failure_callback = [report]
    for day in days:
        if daily.test(logical_date=None, run_conf={"day": day}).state != "success":
            sys.exit(1)


if __name__ == "__main__":
    _run_days(sys.argv[1:])
