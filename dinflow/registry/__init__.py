"""MLflow: the store, a project's versions, their files, and the record of promotions."""
