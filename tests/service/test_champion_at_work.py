"""A ranker's champion in batch and over HTTP, on one simulated project."""

import resource
import socket
import sqlite3
from contextlib import ExitStack, closing, suppress

import mlflow
import numpy as np
import pandas as pd
import psutil
import pytest

from dinflow.core.days import DAY_MS, day_end
from dinflow.registry.versions import Registry
from dinflow.settings import load_settings
from dinflow.signals.history import Behaviour, history_at, history_columns, taken_columns
from dinflow.signals.top_k import packed
from tests.cli.test_app import dinflow
from tests.machine import eventually
from tests.pipeline.project import DAYS, SETTINGS, report, write_project
from tests.registry.store import add_version, move_in_mlflow
from tests.service.running import serving
from tests.signals.logs import signals_of

pytestmark = pytest.mark.slow
USER, KEEN, ITEMS = "user-0007", "keen", [f"item-{n:04}" for n in range(100)]


@pytest.fixture(scope="module")
def config(tmp_path_factory):
    def stock(log):
        log.items["stock"] = np.arange(100) % 10
        for number, item in enumerate(ITEMS[:60]):
            row = {"user_id": KEEN, "item_id": item, "time_ms": day_end(DAYS[0], "UTC") + number, "clicked": 1}
            log.events.loc[len(log.events)] = log.events.iloc[0].to_dict() | row

    config = write_project(tmp_path_factory.mktemp("shop"), stock)
    config.write_text(SETTINGS.replace("category: category", "category: category, available: stock > 0"))
    report(config, "run", "--from", DAYS[3], "--day", DAYS[4])
    return config


@pytest.fixture(scope="module")
def service(config):
    with serving(config) as service:
        yield service


def expected_scores(config, user, candidates, time, clicks=(), batch=False, **more):
    """Of the registered model, with a history and signals that are made here from the log."""
    events, end = pd.read_csv(config.with_name("events.csv")), day_end(DAYS[4], "UTC")
    past = events[events.time_ms < end].sort_values(["time_ms", "item_id"])
    rows = [
        *past[["user_id", "item_id", "time_ms", "clicked"]].to_numpy().tolist(),
        *([user, item, time - 1, 1] for item in clicks),
    ]
    own = (Behaviour(moment, item, label) for owner, item, moment, label in rows if owner == user)
    history, signals = history_at(own, time, Registry(load_settings(config)).settings.samples), signals_of(rows)
    values = signals.at(user, *taken_columns(history), time + batch * signals.list_life).given(candidates).values
    request = {"user_id": user, "candidates": candidates, "time": time, "signals": packed(values)}
    requests = pd.DataFrame([request | history_columns(history) | more])
    return mlflow.pyfunc.load_model("models:/shop-ranker@champion").predict(requests)["scores"][0]


def test_batch_lists_are_the_champions_best_of_what_is_left(config, tmp_path):
    outcome = report(config, "recommend", "--day", DAYS[4], "--top", 12, "--out", tmp_path / "lists.parquet")
    lists, events = pd.read_parquet(tmp_path / "lists.parquet"), pd.read_csv(config.with_name("events.csv"))
    events = events[events.time_ms < day_end(DAYS[4], "UTC")]
    assert [path.name for path in tmp_path.iterdir()] == ["lists.parquet"]
    assert lists.groupby("user_id")["rank"].agg(list).to_dict() == {user: list(range(1, 13)) for user in events.user_id}
    assert set(lists.version) == {outcome["version"]} == {2}
    clicked = events[events.clicked == 1]
    left = sorted(set(clicked.item_id) - set(ITEMS[::10]) - set(clicked.item_id[clicked.user_id == USER]))
    best = pd.Series(expected_scores(config, USER, left, day_end(DAYS[4], "UTC"), batch=True), left).nlargest(12)
    own = lists[lists.user_id == USER]
    assert (list(own.item_id), list(own.score)) == (list(best.index), pytest.approx(list(best), abs=1e-5))
    (judged,) = outcome["evaluations"]
    assert judged["ndcg_at_10"] > judged["popular_ndcg_at_10"] > 0


def test_the_service_and_the_batch_gather_the_same_candidates(config, service, tmp_path):
    report(config, "recommend", "--day", DAYS[4], "--top", 200, "--out", tmp_path / "lists.parquet")
    lists = pd.read_parquet(tmp_path / "lists.parquet").groupby("user_id").item_id.agg(set)
    served = {user: service.call("/recommend", user_id=user, top=200, record=False)["items"] for user in lists.index}
    # The service also leaves out what was taken on the day that is not built yet.
    taken = pd.read_csv(config.with_name("events.csv")).query("clicked == 1").groupby("user_id").item_id.agg(set)
    for user, items in served.items():
        assert {item["item_id"] for item in items} == lists[user] - taken.get(user, set())


def test_it_looks_the_history_up_and_adds_the_feedback(config, service):
    def ask(**more):
        answer = service.call("/recommend", user_id=USER, candidates=ITEMS[:5], context={"device": "phone"}, **more)
        return answer, [item["item_id"] for item in answer["items"]], [item["score"] for item in answer["items"]]

    answer, items, scores = ask()
    now = pd.Timestamp.now("UTC").value // 10**6
    assert sorted(items) == ITEMS[1:5]
    assert (
        scores
        == sorted(scores, reverse=True)
        == pytest.approx(expected_scores(config, USER, items, now, device="phone"), abs=1e-4)
    )
    receipts = [service.call("/feedback", request_id=answer["request_id"], clicked=items[:1]) for _ in range(2)]
    assert receipts == [{"recorded": 1}, {"recorded": 0}]
    after, reordered, changed = ask(explain=True)
    now = pd.Timestamp.now("UTC").value // 10**6
    without, with_click = (
        expected_scores(config, USER, reordered, now, clicks, device="phone") for clicks in ([], items[:1])
    )
    assert changed == pytest.approx(with_click, abs=np.abs(np.subtract(with_click, without)).max() / 4)
    assert all(0 < len(item["because"]) <= 3 for item in after["items"])
    gathered = {item["item_id"] for item in service.call("/recommend", user_id=USER, top=200)["items"]}
    assert len(gathered) > 50
    assert not gathered & {items[0], *ITEMS[::10]}
    assert service.metric("dinflow_clicks_total") == 1


def test_a_new_user_and_a_new_item_are_served(service):
    assert len(service.call("/recommend", user_id="new")["items"]) == 10
    described = {"candidates": ["x", "y"], "candidate_features": {"category": ["art", "cars"]}}
    assert len({item["score"] for item in service.call("/recommend", user_id=USER, **described)["items"]}) == 2
    assert service.call("/recommend", user_id=USER, candidates=[], explain=True)["items"] == []
    assert "/feedback" in service.get("/openapi.json").json()["paths"]
    assert {each.laddr.ip for each in psutil.Process(service.process.pid).net_connections()} == {"127.0.0.1"}


@pytest.mark.parametrize(
    ("path", "body", "status"),
    [
        ("/recommend", "{", 422),
        ("/recommend", "[" * 100_000, 400),
        ("/recommend", '{"user_id": 7}', 422),
        ("/recommend", '{"user_id": "\\ud800"}', 422),
        ("/recommend", '{"user_id": "u", "top": 0}', 422),
        ("/recommend", '{"user_id": "u", "context": {"device": NaN}}', 422),
        ("/recommend", '{"user_id": "u", "context": {"devise": "phone"}}', 422),
        ("/recommend", '{"user_id": "u", "candidate_features": {"category": ["art"]}}', 422),
        ("/recommend", '{"user_id": "u", "candidates": [' + '"a",' * 5000 + '"a"]}', 422),
        ("/recommend", " " * (2**20 + 1), 413),
        ("/feedback", '{"request_id": "nonsense", "clicked": []}', 404),
    ],
    ids=range(11),
)
def test_bad_requests_get_a_short_4xx(service, path, body, status):
    answer = service.post(path, data=body, headers={"Content-Type": "application/json"})
    assert (answer.status_code, len(answer.text) < 300) == (status, True)


def test_a_call_that_is_not_recorded_logs_nothing(config, service):
    before = service.metric("dinflow_impressions_total")
    answer = service.call("/recommend", user_id="monitor", record=False)
    assert (len(answer["items"]), "request_id" in answer) == (10, False)
    assert service.metric("dinflow_impressions_total") == before
    assert not any("monitor" in file.read_text() for file in config.parent.glob(".dinflow/feedback/*"))


def test_what_was_taken_longer_ago_than_a_history_reaches_is_left_out_too(config, service):
    events = pd.read_csv(config.with_name("events.csv"))
    taken = set(events.item_id[(events.user_id == KEEN) & (events.clicked == 1)])
    listed = {item["item_id"] for item in service.call("/recommend", user_id=KEEN, top=200, record=False)["items"]}
    assert (len(taken), len(listed) > 10, listed & taken) == (60, True, set())


def test_idle_and_slow_clients_shut_nobody_out(service):
    resource.setrlimit(resource.RLIMIT_NOFILE, (resource.getrlimit(resource.RLIMIT_NOFILE)[1],) * 2)
    address = "127.0.0.1", int(service.address.rpartition(":")[2])
    with ExitStack() as connections:
        *_, idle, slow = (connections.enter_context(socket.create_connection(address, 30)) for _ in range(1_100))
        slow.sendall(b"POST /recommend HTTP/1.1\r\n")
        assert service.get("/health", headers={"Connection": "close"}).status_code == 200
        for connection in (idle, slow):
            with suppress(ConnectionResetError):
                assert connection.recv(1) == b""


def test_a_champion_from_a_week_ago_is_a_problem_everywhere(config, service):
    def age_by(days):
        with closing(sqlite3.connect(config.with_name(".dinflow") / "mlflow.db", isolation_level=None)) as database:
            database.execute("update model_versions set creation_time = creation_time - ?", [days * DAY_MS])

    assert (service.get("/health").json()["problems"], report(config, "status")["problems"]) == ([], [])
    age_by(7)
    try:
        status = report(config, "status")
        with serving(config) as later:
            health, seconds = later.get("/health").json(), later.metric("dinflow_model_age_seconds")
    finally:
        age_by(-7)
    assert [round(days) for days in (status["age_days"], health["age_days"], seconds / 86_400)] == [7, 7, 7]
    assert (health["status"], "stale" in health["problems"][0], "stale" in status["problems"][0]) == (
        "degraded",
        True,
        True,
    )
    assert status["space"]["artifacts"] > 0


def test_it_follows_the_alias_and_outlasts_a_broken_model_and_a_broken_registry(config, service):
    registry = Registry(load_settings(config))

    def ask():
        return service.call("/recommend", user_id=USER)["version"]

    move_in_mlflow(registry, 1)
    service.until_health(lambda health: health["version"] == 1, ask)
    move_in_mlflow(registry, add_version(registry, 1).version)
    assert "does not load" in service.until_health(lambda health: health["status"] == "degraded", ask)["problems"][0]
    with closing(sqlite3.connect(registry.settings.home / "mlflow.db", isolation_level=None)) as database:
        database.execute("alter table registered_models rename to hidden")
        service.until_health(lambda health: "Cannot read @champion" in str(health["problems"]), ask)
        assert ask() == 1
        database.execute("alter table hidden rename to registered_models")
    move_in_mlflow(registry, 2)
    service.until_health(lambda health: (health["status"], health["version"]) == ("ok", 2), ask)


def test_beyond_loopback_it_needs_a_token(config, service):
    refused = dinflow("serve", "--config", config, "--host", "0.0.0.0", DINFLOW_TOKEN="")
    assert (refused.returncode, "DINFLOW_TOKEN" in refused.stderr) == (2, True)
    assert service.get("/health", headers={"Host": "elsewhere.example"}).status_code == 400
    with serving(config, DINFLOW_TOKEN="s" * 16) as guarded:
        for token, status in ((None, 401), ("t" * 16, 401), ("s" * 16, 200)):
            headers = {"Authorization": token and f"Bearer {token}"}
            assert guarded.post("/recommend", json={"user_id": USER}, headers=headers).status_code == status


def test_a_user_who_is_forgotten_while_it_runs_is_neither_served_from_nor_logged(config, service):
    def scores(user):
        return [item["score"] for item in service.call("/recommend", user_id=user, candidates=ITEMS[:5])["items"]]

    answer = service.call("/recommend", user_id=USER)
    service.call("/feedback", request_id=answer["request_id"], clicked=[answer["items"][0]["item_id"]])
    assert scores(USER) != pytest.approx(scores("stranger"), abs=1e-4)
    config.with_name("users.txt").write_text(USER)
    report(config, "forget", "--users", config.with_name("users.txt"))
    assert eventually(lambda: scores(USER) == pytest.approx(scores("stranger"), abs=1e-4), 10)
    assert not any(USER in file.read_text() for file in config.parent.glob(".dinflow/feedback/*"))
