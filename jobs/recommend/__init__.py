"""Batch recommendations: the one job that loads a registered model."""
