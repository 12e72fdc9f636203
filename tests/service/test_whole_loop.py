"""Serve, feedback, minor updates, ingest, major update, promotion and swap, over HTTP, with simulated users."""

import time
from collections import Counter
from datetime import UTC, datetime, timedelta

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

from dinflow.lake.storage import Lake
from dinflow.settings import load_settings
from dinflow.simulator.impressions import simulate_log
from dinflow.simulator.world import World
from tests.pipeline.project import report
from tests.service.running import serving

USERS, ITEMS, WINDOW_SECONDS = 250, 100, 45
SETTINGS = f"""\
name: shop
events: {{path: logs, user: user_id, item: item_id, time: time_ms, label: clicked, context: {{device: category}},
  attribution_minutes: {WINDOW_SECONDS / 60}}}
items: {{path: items.csv, id: item_id, category: category}}
gate: {{auc_margin: 0.2, ranking_margin: 0.2}}  # the test is of the loop, and must not hang on a close verdict
spark: {{memory: 1g}}
"""


@pytest.mark.slow
def test_every_acknowledged_click_reaches_the_lake_once_and_the_next_champion_is_served(tmp_path):
    config, log = (
        tmp_path / "dinflow.yaml",
        simulate_log(datetime.now(UTC).date() - timedelta(days=5), 4, users=USERS, items=ITEMS),
    )
    (tmp_path / "logs").mkdir()
    log.events.to_csv(tmp_path / "logs" / "before.csv", index=False)
    log.items.to_csv(tmp_path / "items.csv", index=False)
    config.write_text(SETTINGS)
    assert report(config, "drn", "update")["champion"]["version"] == 1
    world, random = World(np.random.default_rng(0), USERS, ITEMS), np.random.default_rng(1)
    acknowledged, site_log, began = Counter(), [], time.time() * 1000

    def visit(service):
        user, candidates = random.integers(USERS), [f"item-{n:04}" for n in random.choice(ITEMS, 8, replace=False)]
        user_id = f"user-{user:04}"
        answer = service.call("/recommend", user_id=user_id, top=5, candidates=candidates, context={"device": "phone"})
        items = [item["item_id"] for item in answer["items"]]
        logits = world.logits(np.array([user]), np.array([[int(item[5:]) for item in items]]), np.array([0]))[0]
        clicked = [item for item, logit in zip(items, logits, strict=True) if random.random() < expit(logit)]
        if random.random() < 0.3:
            site_log.extend((user_id, item, round(time.time() * 1000), "phone", int(item in clicked)) for item in items)
        return user_id, {"request_id": answer["request_id"], "clicked": clicked}

    def send(service, user_id, feedback):
        assert service.call("/feedback", **feedback) == {"recorded": len(feedback["clicked"])}
        acknowledged.update((user_id, item) for item in feedback["clicked"])
        assert service.call("/feedback", **feedback) == {"recorded": 0}
        return feedback

    with serving(config, "--policy=drn") as service:
        sent = [send(service, *visit(service)) for _ in range(700)]
        assert service.metric("dinflow_minor_updates_total") > 0
        pending = visit(service)
        service.process.kill()
    with serving(config, "--policy=drn") as service:
        send(service, *pending)
        assert all(service.call("/feedback", **feedback) == {"recorded": 0} for feedback in sent[-20:])
        late = service.call("/recommend", user_id="slow", top=1)
        too_late = {"request_id": late["request_id"], "clicked": [late["items"][0]["item_id"]]}
        pd.DataFrame(site_log, columns=log.events.columns).to_csv(tmp_path / "logs" / "since.csv", index=False)
        time.sleep(WINDOW_SECONDS + 1)
        second = report(config, "drn", "update", "--until", datetime.now(UTC).isoformat())
        assert (second["decision"]["action"], second["version"]["parent"]) == ("promoted", 1)
        assert second["version"]["trained_until"] > began
        lake = Lake.of(load_settings(config))
        events = pd.concat(lake.table(part.folder).to_pandas() for part in lake.manifest().events)
        service.until_health(lambda health: health["version"] == 2, lambda: visit(service))
        assert service.post("/feedback", json=too_late).status_code == 410

    events = events[~events.duplicate & (events.time >= began)]
    assert (
        Counter(zip(*(events[name][events.label == 1] for name in ("user_id", "item_id")), strict=True)) == acknowledged
    )
    assert len(events) == 5 * 701 + 1
