"""What all Spark jobs share: the session, paths, and the lake's events as data frames."""
