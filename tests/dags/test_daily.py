import os
import sqlite3
import subprocess
import sys
from contextlib import closing
from datetime import date, timedelta

import pytest

from dinflow.core.errors import DinflowError
from dinflow.dags.daily import daily_dag
from dinflow.stack.airflow_home import AirflowHome
from dinflow.stack.run_dag_once import run_dags_once


def test_each_model_trains_between_the_build_and_the_gate(write_config):
    dag = daily_dag(write_config("models: [dien, din]\nschedule: {retries: 4, timeout_hours: 3}"))
    assert dag.dag_id == "shop_daily"
    assert {task.task_id: task.downstream_task_ids for task in dag.tasks} == {
        "wait_for_data": {"build"},
        "build": {"train_din", "train_dien"},
        "train_din": {"gate"},
        "train_dien": {"gate"},
        "gate": set(),
    }
    assert dag.get_task("wait_for_data").reschedule
    assert {(task.retries, task.execution_timeout, task.depends_on_past) for task in dag.tasks} == {
        (4, timedelta(hours=3), False)
    }


def test_parsing_imports_neither_spark_tensorflow_nor_mlflow(write_config):
    script = "import sys; from dinflow.dags.project import DAGS; print(DAGS['daily'].dag_id, *sys.modules)"
    environment = os.environ | {"DINFLOW_CONFIG": str(write_config())}
    words = subprocess.check_output([sys.executable, "-c", script], env=environment, text=True).split()
    assert "shop_daily" in words
    assert not {"pyspark", "py4j", "tensorflow", "keras", "mlflow", "pyarrow", "pandas"} & set(words)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("settings", "message"),
    [
        pytest.param("schedule: {retries: 2}", r"(?s)refused its input.*events\.csv", id="bad input is not retried"),
        pytest.param(
            "schedule: {retries: 0}\nspark: {master: local-nonsense}",
            "Error code is: 1",
            id="crash",
        ),
    ],
)
def test_a_failed_spark_job_fails_its_task_and_training_does_not_start(write_config, tmp_path, settings, message):
    (tmp_path / "events.csv").write_text("someone,item,time\na,b,1741400000\n")
    home = AirflowHome(write_config(settings))
    succeeded = []
    with pytest.raises(DinflowError, match="build failed for 2025-03-08") as failure:
        run_dags_once(
            home, {"daily": [date(2025, 3, 8), date(2025, 3, 9)]}, lambda outcome: succeeded.append(outcome.task)
        )
    failure.match(message)
    assert succeeded == ["wait_for_data"]
    with closing(sqlite3.connect(home.folder / "airflow.db")) as database:
        tasks = database.execute("select task_id, state, try_number from task_instance").fetchall()
    assert sorted(tasks) == [
        ("build", "failed", 1),
        ("gate", "upstream_failed", 0),
        ("train_dien", "upstream_failed", 0),
        ("train_din", "upstream_failed", 0),
        ("wait_for_data", "success", 1),
    ]
