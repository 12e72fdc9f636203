"""From a log of who saw and clicked what to a ranking model that is retrained every day."""

import os

# Set before any submodule can import MLflow, which otherwise reports usage and fetches a catalogue.
os.environ.setdefault("MLFLOW_DISABLE_TELEMETRY", "true")
os.environ.setdefault("MLFLOW_MODEL_CATALOG_URI", "")
