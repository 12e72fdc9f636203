"""Measurements of speed and accuracy. TensorFlow is set up as for a training, but with no compiled steps kept."""

from dinflow.training.runtime import start_tensorflow

start_tensorflow(None)
