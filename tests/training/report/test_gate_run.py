"""The gate's run and its report, on a real store and the toy lake."""

import re
from html.parser import HTMLParser
from pathlib import Path
from uuid import uuid4

import mlflow
import numpy as np
import pytest
from mlflow.models import ModelSignature
from mlflow.types import ParamSchema, ParamSpec
from sklearn.metrics import roc_auc_score

from dinflow.core.days import DAY_MS
from dinflow.pipeline.gate import gate, report_of
from dinflow.registry.versions import Registry
from dinflow.settings import load_settings
from dinflow.training.data.gate_rows import gate_rows, sample_rows
from dinflow.training.data.window import DayWindow, Span
from dinflow.training.life_cycle.lineage import work_fingerprint
from tests.registry.store import add_version, move_in_mlflow
from tests.training import toy_lake
from tests.training.toy_lake import DAY, START, toy_project

pytestmark = pytest.mark.filterwarnings("ignore:.*An input example was not provided")

ODD_IDS = ["007", "9007199254740993", "<script>alert(1)</script>", "-9223372036854775807"]
TODAY = Span(START + 3 * DAY_MS, START + 4 * DAY_MS)


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.links, self.pieces = set(), [], []
        self.feed(html)
        self.text = " ".join(" ".join(self.pieces).split())

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.links += [value for name, value in attributes if name in ("src", "href")]

    def handle_data(self, data):
        self.pieces.append(data)


class Project:
    def __init__(self, config, folder, sampled=False):
        store, self.folder = load_settings(config), folder
        toy = toy_project(folder, sampled=sampled)
        self.settings = toy.model_copy(update={"name": store.name, "models": ["din", "dien", "base"]})
        self.registry, self.window = Registry(self.settings), DayWindow(self.settings, DAY)

    def add(self, model, day=DAY.day, skill=0.4, **tags):
        source = self.folder / uuid4().hex
        mlflow.pyfunc.save_model(
            source,
            python_model=str(Path(__file__).with_name("toy_model.py")),
            model_config={"skill": skill, "items": toy_lake.ITEMS}
            | {"name": f"{model}-{day}", "loads": str(self.folder / "loads")},
            signature=ModelSignature(params=ParamSchema([ParamSpec("explain", "boolean", False)])),
            pip_requirements=[],
        )
        (self.folder / "loads").write_text("")
        return add_version(self.registry, day, model, str(source), work_fingerprint(self.window, model), **tags)

    def crown(self, **tags):
        move_in_mlflow(self.registry, self.add("din", day=3, **tags).version)

    def runs(self):
        return self.registry.client.search_runs([self.registry.experiment_id], f"run_name = 'gate {DAY}'")

    def judge(self):
        decision = gate(self.settings, DAY)
        (run,) = self.runs()
        return decision, run, Page(mlflow.artifacts.load_text(report_of(self.settings, decision)))


@pytest.fixture
def project(config, tmp_path, tmp_path_factory, monkeypatch):
    shared = tmp_path_factory.getbasetemp() / "report-store.db"
    monkeypatch.setenv("MLFLOW_TRACKING_URI", f"sqlite:///{shared}")
    return lambda **options: Project(config, tmp_path, **options)


def test_a_judgement_is_one_run_with_a_self_contained_report(project, monkeypatch):
    monkeypatch.setattr(toy_lake, "ITEMS", ODD_IDS * 2)
    project = project()
    project.crown()
    project.add("din", validation_auc=0.8)
    rows, client = gate_rows(project.window), project.registry.client
    stored = 0.2 * rows.labels + 0.8 * np.random.default_rng(0).random(len(rows.labels))
    client.log_dict(project.add("base").run_id, {"scores": stored.tolist()}, "gate_scores.json")

    decision, run, page = project.judge()
    assert (run.info.status, run.data.tags["decision"]) == ("FINISHED", "promoted")
    assert decision.evidence.items() <= run.data.metrics.items()
    assert client.get_model_version(project.registry.name, "2").tags["gate_run"] == run.info.run_id
    assert [artifact.path for artifact in client.list_artifacts(run.info.run_id)] == ["report.html"]
    assert sorted((project.folder / "loads").read_text().split()) == ["din-3", "din-4"]

    base = roc_auc_score(rows.labels, stored)
    gain = (decision.evidence["auc"] - 0.5) / (base - 0.5) - 1
    new_items = (rows.requests["candidates"].explode() != "7").sum()
    for wanted in (decision.reason, "RelaImpr over base v3", f"{gain:+.1%}", f"{base:.4f}", f"New items {new_items}"):
        assert wanted in page.text
    assert {*ODD_IDS, "-0.125"} <= set(page.pieces)
    assert "incomplete" not in page.text
    assert not page.tags & {"script", "link", "iframe"}
    assert [link[:11] for link in page.links] == ["data:image/"] * 2

    assert project.judge()[0] == decision


@pytest.mark.parametrize("sampled", [False, True])
def test_the_champion_is_measured_on_the_new_day_when_the_challenger_is_refused(project, sampled):
    project = project(sampled=sampled)
    project.crown()
    project.add("base", skill=-0.4)
    decision, run, page = project.judge()
    requests, labels = sample_rows(project.window, TODAY, 20_000)
    champion = mlflow.pyfunc.load_model(project.registry.uri(project.registry.champion()))
    scores, metrics = np.concatenate(champion.predict(requests)["scores"]), run.data.metrics
    assert (decision.action, metrics["champion_rows"]) == ("refused", len(labels))
    assert metrics["champion_auc"] == pytest.approx(roc_auc_score(labels, scores))
    assert metrics["champion_calibration"] == pytest.approx(scores.mean() / labels.mean())
    assert f"{metrics['champion_log_loss']:.4f}" in page.text
    assert "its yardstick, base v2, is not above" in page.text
    assert "weighs all past behaviours alike" in page.text


@pytest.mark.parametrize(("seen", "compared"), [(200, True), (-20, False), (-1, False)])
def test_the_champion_is_shown_only_on_rows_it_has_not_seen(project, seen, compared):
    project = project()
    times = np.sort(gate_rows(project.window).times)
    project.crown(gate_from=times[seen] + 1)
    project.add("din")
    _, run, page = project.judge()
    unseen = np.count_nonzero(times > times[seen])
    assert run.data.metrics["champion_rows"] == unseen
    assert (f"Against the champion {unseen} rows" in page.text) == compared
    assert "v1" not in page.text.partition("On the gate's rows")[2]


def test_versions_without_scores_are_named_and_the_rest_is_shown(project, caplog):
    project = project()
    add_version(project.registry, DAY.day, "din", None, work_fingerprint(project.window, "din"), validation_auc=0.9)
    project.add("dien")
    move_in_mlflow(project.registry, add_version(project.registry, 3).version)
    decision, _, page = project.judge()
    assert decision.action == "refused"
    assert re.findall(r"Left out version (\d)", page.text) == ["1", "2", "3"]
    assert "no figures for the new day" in caplog.text


def test_a_report_that_fails_leaves_the_promotion_and_says_so(project, caplog):
    project = project()
    project.add("din")
    (project.settings.home / "artifacts").write_text("A file is in the way.")
    decision = gate(project.settings, DAY)
    (run,) = project.runs()
    assert (decision.action, project.registry.alias("champion").version) == ("promoted", 1)
    assert (run.info.status, report_of(project.settings, decision)) == ("FAILED", None)
    assert run.data.tags["report_error"] in caplog.text


def test_a_skip_makes_no_run(project):
    project = project()
    move_in_mlflow(project.registry, project.add("din").version)
    assert report_of(project.settings, gate(project.settings, DAY)) is None
    assert project.runs() == []


@pytest.mark.parametrize("sampled", [False, True])
def test_the_sample_of_a_day_is_bounded_and_repeats(tmp_path, sampled):
    window = DayWindow(toy_project(tmp_path, sampled=sampled), DAY)
    everything, _ = sample_rows(window, TODAY, 10**6)
    (first, labels), (again, _) = (sample_rows(window, TODAY, 90) for _ in range(2))
    assert first.equals(again)
    assert (len(first), first["candidates"].map(len).sum()) == (30 if sampled else 90, len(labels))
    assert first.equals(first[["user_id", "time"]].merge(everything)[first.columns])
