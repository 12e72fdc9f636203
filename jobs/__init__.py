"""Spark jobs: from raw files to the lake's events, sequences, samples and statistics."""
