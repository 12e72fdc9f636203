"""What is known of users and items at a moment. Spark, training, the service and the simulator share it."""
