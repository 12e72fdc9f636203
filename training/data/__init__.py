"""From the lake to batches. Nothing here imports TensorFlow."""
