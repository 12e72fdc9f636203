"""Decide what a job has to do. Nothing here imports Spark, so a step with nothing to do never starts it."""
