"""From a simulated log of positives to lists: by a rule, then by a model, in a batch and live."""

from datetime import date

import numpy as np
import pandas as pd
import pytest

from dinflow.core.days import DAY_MS, day_start, now_ms
from dinflow.registry.versions import Registry
from dinflow.settings import load_settings
from tests.machine import eventually
from tests.pipeline.project import report
from tests.service.running import serving

pytestmark = pytest.mark.slow
DAYS = [date(2025, 3, day) for day in range(1, 7)]
END = day_start(DAYS[-1], "UTC")
SETTINGS = """\
name: news
events: {path: events.csv, user: user_id, item: item_id, time: time}
models: [din]
training: {max_epochs: 1}
spark: {memory: 1g}
"""


def simulated():
    """Every four hours each of six topics gets five articles, which are read for some hours by those who like it."""
    random, count = np.random.default_rng(0), 12_000
    users, times = random.integers(600, size=count), np.sort(random.integers(6 * DAY_MS, size=count))
    editions = times // (DAY_MS // 6) - random.geometric(0.6, count)
    topics = np.where(random.random(count) < 0.7, users % 6, random.integers(6, size=count))
    items = map("t{}-{}-{}".format, topics, editions, np.minimum(random.geometric(0.5, count), 5), strict=True)
    log = pd.DataFrame({"user_id": users.astype(str), "item_id": [*items], "time": times + END - 5 * DAY_MS})
    return log.drop_duplicates(["user_id", "item_id"])


LOG = simulated()


@pytest.fixture(scope="module")
def config(tmp_path_factory):
    config = tmp_path_factory.mktemp("news") / "dinflow.yaml"
    config.write_text(SETTINGS)
    LOG[LOG.time < END].to_csv(config.with_name("events.csv"), index=False)
    return config


@pytest.fixture(scope="module")
def by_rule(config):
    return report(config, "recommend", "--day", DAYS[-2])


@pytest.fixture(scope="module")
def service(config, by_rule):
    with serving(config) as service:
        yield service


def listed(service, user, **more):
    return [item["item_id"] for item in service.call("/recommend", user_id=user, record=False, **more)["items"]]


def test_with_no_champion_a_rule_answers_and_says_so(by_rule, service):
    lists, answer = pd.read_parquet(by_rule["out"]), service.call("/recommend", user_id="7")
    assert (by_rule["version"], lists.version.isna().all(), set(lists.groupby("user_id").size())) == (None, True, {10})
    assert (answer["version"], len(answer["items"]), bool(answer["rule"] and by_rule["rule"])) == (None, 10, True)
    assert answer["rule"] in service.get("/health").json()["problems"][0]


def test_the_champions_live_lists_beat_the_rule_and_the_gate_says_so(config, service):
    decision = report(config, "run", "--day", DAYS[-2])["days"][0]["decision"]
    evidence = decision["evidence"]
    assert (decision["action"], evidence["list_ndcg"] > 1.05 * evidence["rule_list_ndcg"]) == ("promoted", True)
    service.until_health(lambda health: (health["status"], health["version"]) == ("ok", 1))
    future, hits = LOG[LOG.time >= END], []
    for start in range(0, 1_500, 10):
        user, item, time = future.iloc[start]
        popular = LOG.item_id[LOG.time < time][-100:].value_counts().index
        popular = popular[~popular.isin(LOG.item_id[(LOG.user_id == user) & (LOG.time < time)])]
        hits.append([item in listed(service, user, time=int(time)), item in popular[:10]])
        service.call("/events", events=future[start : start + 10].to_dict("records"))
    own, of_popular = np.mean(hits, 0)
    assert own > 1.2 * of_popular > 0


def test_a_bad_batch_is_refused_whole_with_its_row(config, service):
    good, files = {"user_id": "new", "item_id": "a", "time": END}, config.parent.glob(".dinflow/feedback/*")
    faults = {"time": END // 1000}, {"time": now_ms() + DAY_MS}, {"label": 2}, {"item_id": " "}, {"user_id": 7}
    for fault in faults:
        answer = service.post("/events", json={"events": [good, good | fault]})
        assert (answer.status_code, f"events.1.{next(iter(fault))}" in answer.text) == (422, True)
    assert service.post("/events", json={"events": [good] * 1_001}).status_code == 422
    assert service.post("/recommend", json={"user_id": "7", "time": END}).status_code == 422
    assert not any('"new"' in file.read_text() for file in files)


def test_another_service_has_the_events_from_before_its_start_and_after(config, service):
    with serving(config) as other:
        before = listed(service, "7", time=END + DAY_MS)
        assert listed(other, "7", time=END + DAY_MS) == before
        service.call("/events", events=[{"user_id": "7", "item_id": before[0], "time": END + DAY_MS}])
        assert before[0] not in listed(service, "7")
        assert eventually(lambda: before[0] not in listed(other, "7"), 10)


def test_the_next_day_starts_warm_from_the_posted_events(config, service):
    (day,) = report(config, "run", "--day", DAYS[-1])["days"]
    (version,), compared = day["versions"], {name for name in day["decision"]["evidence"] if name.endswith("_change")}
    assert compared == {"auc_change", "list_ndcg_change"}
    metrics = Registry(load_settings(config)).client.get_run(version["run_id"]).data.metrics
    assert (version["parent"], 0 < metrics["training_lists"] < 2_000) == (1, True)
    assert report(config, "recommend", "--day", DAYS[-1])["rule"] is None


def test_drn_learns_the_signals_and_is_served_with_them(config):
    evidence = report(config, "drn", "update", "--day", DAYS[-2])["decision"]["evidence"]
    assert evidence["list_ndcg"] > evidence["rule_list_ndcg"]
    with serving(config, "--policy", "drn") as service:
        answer = service.call("/recommend", user_id="8")
    assert (answer["version"], len(answer["items"])) == (1, 10)
