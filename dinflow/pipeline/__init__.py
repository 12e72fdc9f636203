"""The daily steps, as both the DAG and `dinflow run` call them."""
