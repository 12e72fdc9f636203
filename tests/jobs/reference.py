"""Generated logs, and what their samples must be, in plain pandas."""

from datetime import date
from zlib import crc32

import numpy as np
import pandas as pd

ZONE = "America/New_York"
# The clocks go back on 3 November, which has 25 hours. 4 and 5 November have no events.
DAYS = [date(2024, 11, day) for day in (1, 2, 3, 6, 7)]
HALF_HOUR = 1_800_000
LIMITS = {"history": 3, "passed_history": 2, "negatives": 2, "negative_pool": 12}


def midnight(day):
    return pd.Timestamp(day, tz=ZONE).value // 10**6


def days_of(times):
    return pd.to_datetime(times, unit="ms", utc=True).dt.tz_convert(ZONE).dt.date


def generated_log(seed, items=25):
    """Few distinct times, so that ties abound; a day's first and last milliseconds are among them."""
    random, rows = np.random.default_rng(seed), []
    for day in DAYS:
        start, end = midnight(day), midnight(day + pd.Timedelta(days=1))
        moments = [start, end - 1, *random.choice(np.arange(start, end, HALF_HOUR), 6)]
        for visit in range(24):
            time = moments[visit % len(moments)]
            user = f"u{min(random.geometric(0.25), 12)}"
            # Ids of requests come again, for other users and on other days.
            request = f"r{random.integers(8)}" if random.random() < 0.6 else None
            for item in random.choice(items, random.integers(1, 4), replace=False):
                delay = int(random.integers(3)) if request and time < end - 1 else 0
                click, tab, price = int(random.random() < 0.4), f"t{random.integers(3)}", random.integers(9) / 2
                rows.append((user, f"i{item}", int(time) + delay, click, request, tab, price))
    log = pd.DataFrame(rows, columns=["user", "item", "time", "click", "request", "tab", "price"])
    return log.drop_duplicates(["user", "item", "time"]).sample(frac=1, random_state=seed).reset_index(drop=True)


def with_requests(log):
    """Adds `day`, `group` for the request, and `start`, its time."""
    log = log.assign(day=days_of(log.time), group=log.request.fillna(log.time.astype(str)))
    return log.assign(start=log.groupby(["user", "day", "group"]).time.transform("min"))


def expected_samples(log, context=()):
    rows = []
    for event in with_requests(log).itertuples():
        past = log[(log.user == event.user) & (log.time < event.start)].sort_values(["time", "item"])
        taken, passed = past[past.click == 1], past[past.click == 0]
        history = pd.concat([taken.tail(LIMITS["history"]), passed.tail(LIMITS["passed_history"])])
        history = history.sort_values(["time", "item", "click"])
        row = {"user_id": event.user, "item_id": event.item, "time": event.time, "label": event.click}
        row |= {"history_items": list(history.item), "history_times": list(history.time)}
        rows.append(row | {"history_labels": list(history.click)} | {name: getattr(event, name) for name in context})
    return rows


def negative_pool(log, before):
    shuffled = log.assign(key=[crc32(f"{user} {item}".encode()) for user, item in zip(log.user, log.item, strict=True)])
    return list(shuffled[log.time < before].sort_values(["time", "key", "item"]).item.tail(LIMITS["negative_pool"]))
