"""What must be settled before TensorFlow is imported. A variable that the user has set is left alone."""

import os
import platform
import shlex
from importlib.metadata import version
from pathlib import Path

# Wide vectors where the processor has them; and XLA's own loops, which beat its YNNPACK calls at these sizes.
XLA_FLAGS = "--xla_cpu_prefer_vector_width=512 --xla_cpu_experimental_ynn_fusion_type="
KEPT_STEPS = 100  # about a megabyte each


def tensorflow_environment() -> dict[str, str]:
    # oneDNN's kernels gain nothing on operations this small, and it announces itself at every start.
    wanted = {"TF_CPP_MIN_LOG_LEVEL": "3", "TF_ENABLE_ONEDNN_OPTS": "0", "XLA_FLAGS": XLA_FLAGS}
    return {name: os.environ.get(name, value) for name, value in wanted.items()}


def start_tensorflow(home: Path | None) -> None:
    """Compiled steps are kept under `home`, since compiling is most of a small day's training."""
    os.environ |= tensorflow_environment()
    if home:
        # Compiled code suits one processor, and machines may share a home.
        cache = home / "compiled" / f"{platform.node()}-{version('tensorflow')}"
        cache.mkdir(parents=True, exist_ok=True)
        for old in sorted(cache.iterdir(), key=_written_at)[:-KEPT_STEPS]:
            old.unlink(missing_ok=True)
        os.environ.setdefault("TF_XLA_FLAGS", f"--tf_xla_persistent_cache_directory={shlex.quote(str(cache))}")


def _written_at(file: Path) -> float:
    try:
        return file.stat().st_mtime
    except FileNotFoundError:  # a training beside this one has just removed it
        return 0
