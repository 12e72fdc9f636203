"""What must be settled before TensorFlow is imported."""

import os
import platform
import shlex
from importlib.metadata import version
from pathlib import Path


def start_tensorflow(home: Path) -> None:
    """Quiet, and with compiled steps kept under `home`: compiling is most of a small day's training."""
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
    # Compiled code suits one processor, and machines may share a home.
    cache = home / "compiled" / f"{platform.node()}-{version('tensorflow')}"
    cache.mkdir(parents=True, exist_ok=True)
    os.environ.setdefault("TF_XLA_FLAGS", f"--tf_xla_persistent_cache_directory={shlex.quote(str(cache))}")
