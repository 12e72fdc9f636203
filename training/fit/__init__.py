"""Fit a ranker's weights."""
