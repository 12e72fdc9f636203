"""The gate on a real store, with small models and simulated rows."""

import tempfile
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from threading import Thread

import mlflow
import numpy as np
import pandas as pd
import pytest

from dinflow.core.errors import DinflowError
from dinflow.registry.artifacts import FilesUnavailable
from dinflow.registry.promotions import promotions
from dinflow.registry.versions import Registry
from dinflow.settings.learning import GateSettings
from dinflow.settings.quality import Quality
from dinflow.training.data.gate_rows import GateRows
from dinflow.training.gate.decision import decide
from tests.registry.store import add_version, move_in_mlflow

START = 1_800_000_000_000
QUALITIES = {
    "good": {},
    "worse": {"noise": 0.5},
    "random": {"noise": 1},
    "logits": {"scale": 5},
    "short": {"answers": 1},
}


@pytest.fixture(scope="module")
def models(tmp_path_factory):
    folder = tmp_path_factory.mktemp("models")
    for name, quality in QUALITIES.items():
        mlflow.pyfunc.save_model(
            folder / name,
            python_model=str(Path(__file__).with_name("small_model.py")),
            model_config={"noise": 0, "scale": 1, "answers": 2} | quality,
            pip_requirements=[],
        )
    return {name: str(folder / name) for name in QUALITIES}


def rows():
    """1,000 requests, a millisecond apart, of two candidates each."""
    random = np.random.default_rng(7)
    rates = random.random((1000, 2))
    users, times = (np.arange(1000) % 200).astype(str), START + np.arange(1000)
    requests = pd.DataFrame({"user_id": users, "candidates": rates.astype(str).tolist(), "time": times})
    labels = (random.random(2000) < rates.ravel()).astype(int)
    return GateRows(requests, labels, users.repeat(2), times.repeat(2), np.zeros(2000), np.zeros(2000, bool))


def no_rows():
    pytest.fail("This decision needs no scoring.")


def aliases(registry):
    return {name: int(number) for name, number in registry.client.get_registered_model(registry.name).aliases.items()}


def changed(registry, **settings):
    return Registry(registry.settings.model_copy(update=settings))


@pytest.fixture
def gate(registry, models):
    return lambda day, quality, **tags: decide(
        registry, add_version(registry, day, source=models[quality], **tags), rows
    )


def test_the_first_is_promoted_a_tie_goes_to_the_fresher_and_a_worse_is_refused(registry, gate):
    decisions = [gate(1, "good"), gate(2, "good"), gate(3, "worse")]
    assert [(each.action, each.champion) for each in decisions] == [("promoted", 1), ("promoted", 2), ("refused", 2)]
    assert decisions[2].evidence["auc_change"] < -0.05
    assert aliases(registry) == {"champion": 2, "challenger": 3}
    assert registry.client.get_model_version(registry.name, "3").tags["gate"] == decisions[2].reason
    assert [decide(registry, version, no_rows) for version in registry.versions()] == decisions
    with promotions(registry) as state:
        assert state.records == decisions


@pytest.mark.parametrize(
    ("quality", "reason"),
    [("random", "not clearly above 0.5"), ("logits", "not probabilities"), ("short", "one score for each")],
)
def test_a_useless_model_is_refused_even_with_no_champion(registry, gate, quality, reason):
    assert reason in gate(1, quality).reason
    assert "champion" not in aliases(registry)


def test_a_challenger_that_does_not_load_is_refused_and_tried_again(registry, models, tmp_path):
    version = add_version(registry, 1, source=str(tmp_path / "late"))
    assert "does not load" in decide(registry, version, rows).reason
    (tmp_path / "late").symlink_to(models["good"])
    assert decide(registry, version, rows).action == "promoted"


def test_a_champion_that_does_not_load_is_not_replaced_unseen(registry, gate):
    move_in_mlflow(registry, add_version(registry, 1).version)
    with pytest.raises(DinflowError, match="dinflow promote 2"):
        gate(2, "good")
    assert aliases(registry) == {"champion": 1}


@pytest.mark.parametrize(("seen", "action"), [(500, "refused"), (960, "promoted"), (1000, "promoted")])
def test_only_rows_the_champion_has_not_seen_count(gate, seen, action):
    gate(1, "good", gate_from=START + seen)
    decision = gate(2, "worse")
    assert (decision.action, decision.evidence["compared_rows"]) == (action, 2 * (1000 - seen))


def test_an_older_day_moves_no_alias(registry, gate):
    gate(5, "worse")
    assert decide(registry, add_version(registry, 4), no_rows).action == "skipped"
    assert aliases(registry) == {"champion": 1, "challenger": 1}


def test_manual_promotion_sets_only_the_challenger(registry, models):
    manual = changed(registry, promotion="manual")
    for day in (2, 1):
        assert decide(manual, add_version(manual, day, source=models["good"]), rows).action == "held"
    assert aliases(registry) == {"challenger": 1}


def test_a_move_back_in_mlflow_holds_challengers_until_resume(registry, gate):
    gate(1, "good")
    gate(2, "good")
    move_in_mlflow(registry, 1)
    held = gate(3, "good")
    assert (held.action, held.champion) == ("held", 1)
    assert "dinflow resume" in held.reason
    assert decide(registry, registry.versions()[2], no_rows) == held
    with promotions(registry) as state:
        state.resume()
    decide(registry, registry.versions()[1], no_rows)
    assert aliases(registry)["champion"] == 1
    assert gate(3, "good").champion == 3


def test_a_wider_margin_reopens_a_refusal(registry, gate):
    gate(1, "good")
    assert gate(2, "worse").action == "refused"
    lenient = changed(registry, gate=GateSettings(auc_margin=0.5, log_loss_margin=0.5))
    assert decide(lenient, registry.versions()[1], rows).action == "promoted"


def test_a_champion_set_during_scoring_is_the_one_compared_with(registry, gate, models):
    gate(1, "worse")
    better = add_version(registry, 2, source=models["good"])

    def rows_while_a_person_promotes():
        move_in_mlflow(registry, better.version)
        return rows()

    decision = decide(registry, add_version(registry, 3, source=models["worse"]), rows_while_a_person_promotes)
    assert (decision.action, decision.champion) == ("refused", better.version)


def test_what_was_rolled_back_is_never_promoted_nor_is_what_started_from_it(registry, models):
    versions = [add_version(registry, day, source=models["good"]) for day in (1, 2)]
    versions.append(add_version(registry, 3, source=models["good"], parent=versions[1]))
    with promotions(registry) as state:
        for number in (1, 2):
            state.promote(number)
        state.rollback()
        state.resume()
    assert [decide(registry, version, no_rows).action for version in versions[1:]] == ["skipped", "skipped"]
    assert aliases(registry) == {"champion": 1}


def test_a_model_of_a_newer_format_is_neither_loaded_nor_promoted(registry, gate):
    gate(1, "good")
    registry.client.set_model_version_tag(registry.name, "1", "format", "2")
    with pytest.raises(DinflowError, match=r"version 1 .* has format 2, and this dinflow reads up to 1\. Upgrade"):
        gate(2, "good")
    with promotions(registry) as state:
        state.promote(2)
        with pytest.raises(DinflowError, match="has format 2"):
            state.rollback()
    assert aliases(registry)["champion"] == 2


@pytest.mark.parametrize(("day", "action"), [(1, "refused"), (2, "promoted")])
def test_a_rerun_of_the_champions_day_has_no_benefit_of_the_doubt(gate, day, action):
    gate(1, "good", gate_from=START + 960)
    assert gate(day, "worse", fingerprint="other settings").action == action


def test_an_auc_that_leaps_with_the_same_settings_is_refused_until_the_day_is_accepted(registry, gate):
    gate(1, "worse")
    for name, value in {"recipe": "same", "auc": "0.6"}.items():
        registry.client.set_model_version_tag(registry.name, "1", name, value)
    assert "leaps to 0.8" in gate(2, "good", recipe="same").reason
    accepting = changed(registry, quality=Quality(accept=["2024-03-02"]))
    assert decide(accepting, registry.versions()[1], rows).action == "promoted"


def test_an_artifact_server_that_is_down_fails_the_step_and_records_nothing(registry, monkeypatch):
    class Down(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_error(503)

    with HTTPServer(("127.0.0.1", 0), Down) as server:
        Thread(target=server.serve_forever, daemon=True).start()
        version = add_version(
            registry, 1, source=f"http://127.0.0.1:{server.server_port}/api/2.0/mlflow-artifacts/artifacts/m"
        )
        monkeypatch.setenv("MLFLOW_HTTP_REQUEST_MAX_RETRIES", "0")
        with pytest.raises(FilesUnavailable, match="503"):
            decide(registry, version, rows)
        server.shutdown()
    with promotions(registry) as state:
        assert state.records == []


def test_loading_leaves_nothing_in_the_temporary_folder(gate, tmp_path, monkeypatch):
    (scratch := tmp_path / "scratch").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(scratch))
    assert [gate(day, "good").action for day in (1, 2)] == ["promoted", "promoted"]
    assert list(scratch.iterdir()) == []
