"""Start the Spark application."""
