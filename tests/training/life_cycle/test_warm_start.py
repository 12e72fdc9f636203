"""Which version a day starts from, and what it inherits."""

from dataclasses import replace
from datetime import UTC, date, datetime

import numpy as np
import pytest

from dinflow.pipeline.train import train
from dinflow.registry.promotions import Record
from dinflow.registry.versions import Registry, Version
from dinflow.settings.learning import DinSettings
from dinflow.training.data.window import DayWindow
from dinflow.training.fit.checkpoint import restore_checkpoint, save_checkpoint
from dinflow.training.fit.trainer import Trainer
from dinflow.training.life_cycle.lineage import choose_parent, recipe
from tests.training.toy_lake import DAY, toy_project

DAYS = [date(2024, 3, day) for day in (2, 3, 4)]


@pytest.fixture(scope="module")
def settings(tmp_path_factory):
    """With this minimum count, more items earn a row of their own each day."""
    return toy_project(tmp_path_factory.mktemp("toy"), min_count=36, learning_rate=0.01)


def version_of(settings, number, day):
    window = DayWindow(settings, day)
    times = window.split.train.end, window.split.gate.start
    return Version(number, "run", "din", day, "", window.data_fingerprint, 0.7, 0.7, *times, 0, recipe(settings, "din"))


def record(action, version, before, after):
    state = {"previous_champion": before, "champion": after, "champion_day": None, "paused": False}
    return Record(number=1, time=datetime.now(UTC), action=action, by="gate", version=version, reason="", **state)


def item_vectors(trainer):
    field = trainer.features.fields[0]
    return dict(zip(["", *field.ids], trainer.learner.embedding.table[field.unknown : field.end].numpy(), strict=True))


@pytest.mark.parametrize(
    ("changes", "records", "parent"),
    [
        ({}, [], 2),
        ({"day": DAY}, [], 1),
        ({"model": "dien"}, [], 1),
        ({"recipe": "other"}, [], 1),
        ({"data_fingerprint": "before a late event"}, [], 1),
        ({"trained_until": 2**62}, [], 1),
        ({}, [record("refused", 2, 1, 1)], 1),
        ({}, [record("promoted", 2, 1, 2), record("rolled back", 1, 2, 1)], 1),
        ({}, [record("refused", 2, 1, 1), record("promoted", 2, 1, 2)], 2),
        ({"cold_day": date(2024, 2, 20)}, [], 2),
        ({"cold_day": date(2024, 2, 19)}, [], None),
    ],
)
def test_the_parent_is_the_newest_good_version_of_an_earlier_day(settings, changes, records, parent):
    versions = [version_of(settings, 1, DAYS[0]), replace(version_of(settings, 2, DAYS[1]), **changes)]
    chosen, reason = choose_parent(DayWindow(settings, DAY), "din", versions, records)
    assert (chosen and chosen.version) == parent
    assert reason.startswith("warm" if parent else "cold")


def test_a_refused_cold_start_is_not_tried_again_the_next_day(settings):
    old = replace(version_of(settings, 1, DAYS[0]), parent=9, cold_day=date(2024, 1, 1))
    versions = [old, version_of(settings, 2, DAYS[1])]
    assert choose_parent(DayWindow(settings, DAY), "din", versions, [record("refused", 2, 1, 1)])[0] == old


def test_a_checkpoint_of_another_shape_changes_nothing(settings, tmp_path):
    saved, trainer = (Trainer(DayWindow(settings, DAY), model) for model in ("base", "din"))
    saved.learner.embedding.table.assign_add(np.ones(saved.learner.embedding.table.shape, np.float32))
    save_checkpoint(saved.learner, saved.features, tmp_path)
    with pytest.raises(ValueError, match="other shapes"):
        trainer.resume(tmp_path, 0)
    assert trainer.learner.embedding.table.numpy().max() < 0.5
    assert trainer.span == trainer.split.train


def test_another_models_options_do_not_make_a_start_cold(settings):
    training = settings.training.model_copy(update={"din": DinSettings(softmax=False)})
    changed = settings.model_copy(update={"training": training})
    assert recipe(changed, "dien") == recipe(settings, "dien")
    assert recipe(changed, "din") != recipe(settings, "din")


def test_rows_follow_their_raw_ids_as_ids_come_and_go(settings, tmp_path):
    before, sizes = {}, []
    for day in [*DAYS, DAYS[0]]:
        trainer = Trainer(DayWindow(settings, day), "din")
        initial = item_vectors(trainer)
        if before:
            restore_checkpoint(trainer.learner, trainer.features, tmp_path)
        for item, vector in item_vectors(trainer).items():
            np.testing.assert_array_equal(vector, before.get(item, initial[item]))
        table = trainer.learner.embedding.table
        table.assign(np.random.default_rng(len(sizes)).random(table.shape, np.float32))
        save_checkpoint(trainer.learner, trainer.features, tmp_path)
        before = item_vectors(trainer)
        sizes.append(len(before))
    assert 1 < sizes[0] < sizes[1] < sizes[2]


@pytest.mark.slow
def test_three_days_running_start_warm_until_cold_is_asked_for(settings, monkeypatch):
    monkeypatch.delenv("MLFLOW_TRACKING_URI", raising=False)
    monkeypatch.setenv("MLFLOW_EXPERIMENT_ID", "0")
    versions = [train(settings, day, "din") for day in DAYS]
    cold, following = (train(settings, day, "din", cold_day=DAYS[1]) for day in DAYS[1:])
    assert [(version.parent, version.cold_day) for version in (*versions, cold, following)] == [
        (None, None),
        (1, DAYS[0]),
        (2, DAYS[0]),
        (None, None),
        (4, DAYS[1]),
    ]
    assert versions[-1].auc > 0.75
    client = Registry(settings).client
    warm_samples, cold_samples = (client.get_run(each.run_id).data.metrics["samples"] for each in (versions[1], cold))
    assert 0 < warm_samples < cold_samples * 0.6
    assert train(settings, DAY, "din") == train(settings, DAY, "din", cold_day=DAYS[1]) == following
