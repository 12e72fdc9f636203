"""The file in which Airflow finds the DAGs of the project whose settings DINFLOW_CONFIG names."""

import os

from dinflow.core.errors import InputError
from dinflow.dags.factory import project_dags

if not (config := os.environ.get("DINFLOW_CONFIG")):
    raise InputError("Set DINFLOW_CONFIG to the path of the project's dinflow.yaml, for every Airflow component.")

DAGS = project_dags(config)
