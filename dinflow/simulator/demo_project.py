"""The demo's files: a simulated log and settings for it."""

from datetime import date, timedelta
from pathlib import Path

from dinflow.core.errors import InputError
from dinflow.simulator.impressions import simulate_log

FIRST_DAY = date(2025, 3, 1)
LOGGED_DAYS = 8
DEMO_DAYS = [FIRST_DAY + timedelta(days=offset) for offset in range(LOGGED_DAYS)][-3:]

HEADER = "# Written by `dinflow demo`. The log is simulated.\n"
SETTINGS = """\
name: demo
events:
  path: simulated-events.csv
  user: user_id
  item: item_id
  time: time_ms
  label: clicked
  context: {device: category}
items:
  path: simulated-items.csv
  id: item_id
  category: category
models: [din, dien]
schedule:
  retries: 0
spark:
  memory: 1g
"""


def write_demo_project(config: Path) -> None:
    """Write whichever of the demo's files are missing, beside `config`. No existing file is changed."""
    events, items = config.with_name("simulated-events.csv"), config.with_name("simulated-items.csv")
    if not (config.is_file() and config.read_bytes().startswith(HEADER.encode())):
        for path in (config, events, items, config.with_name(".dinflow")):
            if path.exists():
                raise InputError(
                    f"{path} exists and is not the demo's. Put the demo elsewhere with --config FOLDER/dinflow.yaml."
                )
        try:
            config.parent.mkdir(parents=True, exist_ok=True)
            config.write_text(HEADER + SETTINGS)
        except OSError as error:
            raise InputError(
                f"Cannot write {config}: {error.strerror}. Put the demo elsewhere with --config FOLDER/dinflow.yaml."
            ) from error
    log = simulate_log(FIRST_DAY, LOGGED_DAYS)
    for path, table in ((events, log.events), (items, log.items)):
        if not path.exists():
            # An interrupted write must not pass for a whole file on the next run.
            draft = path.with_name(f".{path.name}.draft")
            table.to_csv(draft, index=False)
            draft.rename(path)
