import os
import tempfile

import pytest

# Importing Airflow, as collecting these tests does, writes to its home: by default, the user's.
AIRFLOW_HOME = tempfile.TemporaryDirectory(prefix="dinflow-airflow-")
os.environ["AIRFLOW_HOME"] = AIRFLOW_HOME.name


@pytest.fixture
def write_config(tmp_path):
    def write(extra=""):
        config = tmp_path / "dinflow.yaml"
        config.write_text(f"name: shop\nevents: {{path: events.csv, user: user, item: item, time: time}}\n{extra}\n")
        return config

    return write
