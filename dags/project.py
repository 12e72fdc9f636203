"""The file in which Airflow finds the DAGs of the project whose settings DINFLOW_CONFIG names."""

import os
from pathlib import Path

from dinflow.core.errors import InputError
from dinflow.dags.daily import daily_dag
from dinflow.dags.drn import drn_dag

if not (config := os.environ.get("DINFLOW_CONFIG")):
    raise InputError("Set DINFLOW_CONFIG to the path of the project's dinflow.yaml, for every Airflow component.")

daily = daily_dag(Path(config))
drn = drn_dag(Path(config))
