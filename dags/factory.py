"""All of a project's DAGs, for a file in any Airflow's DAGs folder."""

from pathlib import Path
from typing import Any

from airflow.sdk import DAG

from dinflow.dags.daily import daily_dag
from dinflow.dags.drn import drn_dag
from dinflow.dags.retention import retention_dag
from dinflow.settings import load_settings


def project_dags(config: str | Path, **default_args: Any) -> dict[str, DAG]:
    """Build the project's DAGs, by kind, which also registers them. `default_args` go to every task."""
    path, kinds = Path(config), {"daily": daily_dag, "drn": drn_dag}
    if load_settings(path).retention.is_set:
        kinds["retention"] = retention_dag
    return {kind: make(path, **default_args) for kind, make in kinds.items()}
