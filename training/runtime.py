"""What must be settled before TensorFlow is imported. A variable that the user has set is left alone."""

import os
import platform
import re
from contextlib import suppress
from importlib.metadata import version
from pathlib import Path

from dinflow.core.fingerprint import fingerprint

# Wide vectors where the processor has them; and XLA's own loops, which beat its YNNPACK calls at these sizes.
XLA_FLAGS = "--xla_cpu_prefer_vector_width=512 --xla_cpu_experimental_ynn_fusion_type="
CACHE_BYTES = 100_000_000  # a step takes about a megabyte
CPU_INFO = Path("/proc/cpuinfo")
# Of x86, then of ARM. The other lines, such as the clock's speed, change on one machine.
CPU_LINES = r"(?m)^(?:vendor_id|cpu family|model|model name|flags|CPU implementer|CPU part|Features)\s*:.*"


def tensorflow_environment() -> dict[str, str]:
    # oneDNN's kernels gain nothing on operations this small, and it announces itself at every start.
    wanted = {"TF_CPP_MIN_LOG_LEVEL": "3", "TF_ENABLE_ONEDNN_OPTS": "0", "XLA_FLAGS": XLA_FLAGS}
    return {name: os.environ.get(name, value) for name, value in wanted.items()}


def start_tensorflow(home: Path | None) -> None:
    """Set TensorFlow up, with compiled steps cached under `home`: compiling is most of a small day."""
    os.environ |= tensorflow_environment()
    if home:
        # XLA keys a step by its graph alone, and code for another processor ends in an illegal instruction.
        cache = home / "compiled" / fingerprint(_processor(), version("tensorflow"), os.environ["XLA_FLAGS"])
        cache.mkdir(parents=True, exist_ok=True)
        _trim(cache)
        # XLA does not read a shell's way of quoting an apostrophe.
        quoted = re.sub(r'["\\]', r"\\\g<0>", str(cache))
        os.environ.setdefault("TF_XLA_FLAGS", f'--tf_xla_persistent_cache_directory="{quoted}"')


def _processor() -> list[str]:
    """Describe the processor's model and features. Where the system does not list them, the host's name stands in."""
    lines = re.findall(CPU_LINES, CPU_INFO.read_text()) if CPU_INFO.exists() else []
    return [platform.machine(), *(sorted(set(lines)) or [platform.processor(), platform.node()])]


def _trim(cache: Path) -> None:
    """Keep the newest steps, counting those of every key: machines may share a home."""
    steps = []
    for file in cache.parent.glob("*/*"):
        with suppress(FileNotFoundError):  # a training beside this one has just removed it
            steps.append((file.stat().st_mtime, file.stat().st_size, file))
    total = 0
    for _, size, file in sorted(steps, reverse=True):
        if (total := total + size) > CACHE_BYTES:
            file.unlink(missing_ok=True)
            if file.parent != cache:
                with suppress(OSError):  # not empty yet
                    file.parent.rmdir()
