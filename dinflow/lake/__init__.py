"""The lake and what goes into it, without Spark: storage, manifest, input files, feedback and locks."""
