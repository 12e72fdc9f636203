"""Python's garbage collector, set for a short process with very large imports."""

import atexit
import gc


def collect_rarely() -> None:
    """Collect garbage less often: walking TensorFlow's and MLflow's million objects is 40% of a start."""
    gc.set_threshold(200_000, 10, 10)
    atexit.register(gc.freeze)
