"""Airflow and MLflow, run on this machine for one project."""
