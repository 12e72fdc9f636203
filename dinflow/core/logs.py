"""The files under `logs` that take the engines' output."""

import os
from datetime import datetime
from pathlib import Path

KEPT_LOGS = 30


def new_log(home: Path, kind: str, command: str) -> Path:
    folder = home / "logs"
    folder.mkdir(parents=True, exist_ok=True)
    for old in sorted(folder.glob(f"{kind}-*.log"))[:-KEPT_LOGS]:
        old.unlink(missing_ok=True)
    return folder / f"{kind}-{datetime.now():%Y%m%d-%H%M%S}-{command}-{os.getpid()}.log"
