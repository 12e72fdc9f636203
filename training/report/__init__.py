"""The gate's MLflow run, and the report that a person decides from."""
