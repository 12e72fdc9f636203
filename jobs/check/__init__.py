"""`dinflow check`: read the input and report on it, without writing."""
