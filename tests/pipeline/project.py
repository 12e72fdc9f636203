"""Projects on a simulated log, driven through the command line."""

import json
from datetime import date

from dinflow.simulator.impressions import simulate_log
from tests.cli.test_app import dinflow

DAYS = [date(2025, 3, day) for day in range(1, 7)]
SETTINGS = """\
name: shop
events: {path: events.csv, user: user_id, item: item_id, time: time_ms, label: clicked, context: {device: category}}
items: {path: items.csv, id: item_id, category: category}
models: [din]
spark: {memory: 1g}
"""


def write_project(folder, change=lambda log: None):
    log = simulate_log(DAYS[0], len(DAYS), users=250, items=100)
    change(log)
    folder.mkdir(exist_ok=True)
    log.events.to_csv(folder / "events.csv", index=False)
    log.items.to_csv(folder / "items.csv", index=False)
    (folder / "dinflow.yaml").write_text(SETTINGS)
    return folder / "dinflow.yaml"


def report(config, *arguments):
    result = dinflow(*arguments, "--config", config, "--json")
    assert result.returncode == 0, result.stderr
    return json.loads(result.stdout)
