"""Measurements of speed and accuracy. TensorFlow is set up as for a training, but with no compiled steps kept."""

from dinflow.core.garbage_collection import collect_rarely
from dinflow.training.runtime import start_tensorflow

collect_rarely()
start_tensorflow(None)
