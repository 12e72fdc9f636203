"""`dinflow init`: settings proposed from a sample of a log."""
