"""The log that the simulated world leaves when it is shown items at random."""

from dataclasses import dataclass
from datetime import date, timedelta

import numpy as np
import pandas as pd
from scipy.special import expit

from dinflow.core.days import day_end, day_start
from dinflow.simulator.world import CATEGORIES, DEVICES, World

ITEMS_A_REQUEST = 5
REQUESTS_A_USER_A_DAY = 2


@dataclass(frozen=True)
class SimulatedLog:
    events: pd.DataFrame
    """user_id, item_id, time_ms, device, clicked; oldest first."""
    items: pd.DataFrame
    """item_id, category."""


def simulate_log(first_day: date, days: int, *, users: int = 400, items: int = 300, seed: int = 0) -> SimulatedLog:
    """Impressions for a run of UTC days. One seed gives one log, and more days only add to its end."""
    random = np.random.default_rng(seed)
    world = World(random, users, items)
    item_ids = np.array([f"item-{item:04}" for item in range(items)])
    rows = []
    for offset in range(days):
        day = first_day + timedelta(days=offset)
        times = random.integers(day_start(day, "UTC"), day_end(day, "UTC"), users * REQUESTS_A_USER_A_DAY)
        for time in np.sort(times):
            user = int(random.integers(users))
            device = str(random.choice(list(DEVICES)))
            shown = random.choice(items, ITEMS_A_REQUEST, replace=False)
            logits = world.logits(np.array([user]), shown[None], np.array([list(DEVICES).index(device)]))[0]
            clicks = random.random(ITEMS_A_REQUEST) < expit(logits)
            rows += [
                (f"user-{user:04}", item, time, device, int(clicked))
                for item, clicked in zip(item_ids[shown], clicks, strict=True)
            ]
        world.pass_night()
    return SimulatedLog(
        events=pd.DataFrame(rows, columns=["user_id", "item_id", "time_ms", "device", "clicked"]),
        items=pd.DataFrame({"item_id": item_ids, "category": np.array(CATEGORIES)[world.category]}),
    )
