"""Python's garbage collector, set for a short process with very large imports."""

import atexit
import gc


def collect_rarely() -> None:
    """TensorFlow and MLflow make a million lasting objects. Walking them again and again is 40% of a start."""
    gc.set_threshold(200_000, 10, 10)
    atexit.register(gc.freeze)
