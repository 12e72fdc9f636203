"""One suite for every model, on impressions and on sampled negatives."""

import numpy as np
import pandas as pd
import pytest
import tensorflow as tf
from mlflow.exceptions import MlflowException
from mlflow.pyfunc import PythonModelContext

from dinflow.core.errors import DinflowError, InputError
from dinflow.settings.learning import MODEL_NAMES
from dinflow.training.data.batches import Shape, batches
from dinflow.training.data.gate_rows import gate_rows
from dinflow.training.data.window import DayWindow
from dinflow.training.export.log_model import model_config
from dinflow.training.export.pyfunc import RankerModel
from dinflow.training.export.ranker_graph import save_graph
from dinflow.training.fit.trainer import Trainer
from dinflow.training.metrics import quality
from tests.training.toy_lake import DAY, HISTORY, ITEMS, START, toy_project

OPTIONS = [
    ("din", False, {"activation": "prelu", "din": {"softmax": False}, "regularisation": 0.01}),
    ("dien", True, {"dien": {"evolution": "agru", "attention": "activation_unit"}}),
    ("dien", False, {"dien": {"evolution": "aigru", "auxiliary_weight": 0}}),
]
QUICK = [("din", False), ("dien", True)]
CASES = [
    *(
        pytest.param((model, sampled, {}), marks=[] if (model, sampled) in QUICK else pytest.mark.slow)
        for model in MODEL_NAMES
        for sampled in (False, True)
    ),
    *(pytest.param(case, marks=pytest.mark.slow) for case in OPTIONS),
]


@pytest.fixture(scope="module", params=CASES, ids=str)
def trainer(request, tmp_path_factory):
    model, sampled, options = request.param
    settings = toy_project(tmp_path_factory.mktemp("toy"), sampled=sampled, learning_rate=0.01, **options)
    trainer = Trainer(DayWindow(settings, DAY), model)
    trainer.curve = []
    trainer.fit(lambda _, figures: trainer.curve.append(figures["validation_auc"]))
    return trainer


@pytest.fixture(scope="module")
def score(trainer, tmp_path_factory):
    settings, folder = trainer.window.settings, tmp_path_factory.mktemp("graph")
    save_graph(trainer.learner, trainer.features, trainer.split.gate, folder)
    model, config = RankerModel(), model_config(settings)
    model.load_context(PythonModelContext({"graph": str(folder)}, config))
    return lambda requests: model.predict(None, pd.DataFrame(requests))["scores"].tolist()


def request(history, **changes):
    return {
        "user_id": "000",
        "candidates": ITEMS[:5],
        "history_items": history,
        "history_times": [START] * len(history),
        "history_labels": [1] * len(history),
        "time": START + 60_000,
    } | changes


def test_it_learns_each_users_taste(trainer):
    assert trainer.gate_scores()[1]["auc"] > 0.7


def test_the_best_epoch_is_kept(trainer):
    kept = quality(*trainer.scored(trainer.validation))["auc"]
    assert kept == pytest.approx(max(trainer.curve))


def test_the_exported_model_gives_the_scores_of_training(trainer, score):
    rows = gate_rows(trainer.window)
    np.testing.assert_allclose(np.concatenate(score(rows.requests)), trainer.gate_scores()[0], atol=1e-5)


def test_padding_changes_no_score_loss_or_gradient(trainer):
    learner, (block,) = trainer.learner, trainer.gate
    state = [*learner.by_row, *learner.dense]
    saved = [weight.numpy() for weight in state]
    results = []
    for spare in (0, 7):
        shape = Shape(9 + spare, tuple((steps, 9 * HISTORY + spare) for steps, _ in learner.shape.grids))
        _, batch, _ = next(batches(block, shape, np.arange(9)))
        learner.embedding.table[0].assign(tf.fill([learner.embedding.size], float(spare)))
        with tf.GradientTape() as tape:
            vectors, fixed = learner.embedding.inputs(batch)
            logits, _, extra_loss, _ = learner.model.answer(batch, vectors, fixed, True)
            real_logits = logits[batch.candidates > 0]
            loss = tf.reduce_sum(tf.square(real_logits)) + extra_loss
        gradients = tape.gradient(loss, [learner.embedding.table, *learner.model.trainable_variables])
        results.append([real_logits, extra_loss, *map(tf.convert_to_tensor, gradients)])
    for weight, value in zip(state, saved, strict=True):
        weight.assign(value)
    for tight, padded in zip(*results, strict=True):
        np.testing.assert_allclose(tight, padded, rtol=1e-2, atol=1e-3 * max(1, np.abs(tight).max()), equal_nan=False)


def test_every_kept_position_moves_the_score_and_the_oldest_are_cut(score):
    history = ITEMS[10 : 10 + HISTORY]
    swapped = [[*history[:n], ITEMS[31], *history[n + 1 :]] for n in range(HISTORY)]
    plain, longer, *others = score([request(items) for items in (history, ITEMS[20:29] + history, *swapped)])
    assert longer == pytest.approx(plain, abs=1e-6)
    assert all(other != pytest.approx(plain, abs=1e-6) for other in others)


def test_a_score_ignores_the_other_rows_and_candidates(score):
    together = score([request(ITEMS[:9]), request(["7"]), request([], candidates=[])])
    assert score([request(["7"], candidates=["007"])]) == [pytest.approx(together[1][:1], abs=1e-6)]
    assert together[2] == []


@pytest.mark.parametrize("length", [0, 2, 30])
def test_many_candidates_take_the_compiled_path_and_get_the_same_scores(score, length):
    row = request(ITEMS[:length], history_labels=([1, 1, 0] * 10)[:length], tab="a", battery=3.0)
    (many,), (few,) = (score([row | {"candidates": [*ITEMS, "unknown"] * copies}]) for copies in (4, 1))
    np.testing.assert_allclose(many, few * 4, atol=1e-5)


def test_an_item_newer_than_the_model_matches_itself_where_training_saw_that(trainer, score):
    ((seen, other),) = score([request(["new", "new"], candidates=["new", "newer"])])
    assert (seen == pytest.approx(other, abs=1e-6)) == trainer.window.settings.sampled


@pytest.mark.parametrize("copies", [1, 40])
def test_a_request_can_describe_an_item_that_is_newer_than_the_model(score, copies):
    def scores(candidates, **lists):
        described = {f"candidate_{name}": values * copies for name, values in lists.items()}
        return score([request(ITEMS[8:14], candidates=candidates * copies, **described), request([])])[0][
            : len(candidates)
        ]

    listed, new = scores([ITEMS[15], "new"])
    assert scores([ITEMS[15], "new"], c=[None, ""], shop=["", None], price=[None, np.nan]) == pytest.approx(
        [listed, new], abs=1e-6
    )
    assert scores([ITEMS[15]], c=["c3"], shop=["s3"], price=[22.5]) == pytest.approx([listed], abs=1e-6)
    for name, value in (("c", "c1"), ("shop", "s1"), ("price", 3.0)):
        assert np.abs(np.subtract(scores([ITEMS[15], "new"], **{name: [value] * 2}), [listed, new])).min() > 1e-6
    with pytest.raises(MlflowException, match="candidate_c must have one entry for each candidate"):
        scores(["new"], c=["c1", "c2"])


def test_unknown_ids_and_an_empty_history_are_scored(score):
    candidates = ["007", "7", "影片", "never seen", "nor this"]
    (scores,) = score([request([], user_id="new", candidates=candidates, tab="new", time=None)])
    assert all(0 < value < 1 for value in scores)
    assert len({round(value, 6) for value in scores}) == 4


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"history_times": []}, "one length"),
        ({"time": START // 1000}, "look like seconds"),
        ({"history_labels": [5]}, "0 or 1"),
        ({"user_id": 7}, "must be text"),
    ],
)
def test_a_malformed_request_is_refused(score, changes, message):
    with pytest.raises(MlflowException, match=message):
        score([request(["7"], **changes)])


@pytest.mark.slow
def test_a_seed_gives_the_same_model_again(tmp_path):
    window = DayWindow(toy_project(tmp_path, max_epochs=1), DAY)
    runs = []
    for _ in range(2):
        trainer = Trainer(window, "din")
        trainer.fit(lambda *_: None)
        runs.append(trainer.gate_scores()[0])
    np.testing.assert_allclose(*runs, atol=1e-6)


def test_dropout_draws_anew_at_each_step_and_never_when_scoring(tmp_path):
    trainer = Trainer(DayWindow(toy_project(tmp_path, dropout=0.5, id_dropout=0), DAY), "base")
    seed = trainer.learner.model.tower.dropout.seed_generator.state
    before = seed.numpy()
    trainer.learner.epoch(trainer.validation)
    assert (seed.numpy() != before).any()
    np.testing.assert_array_equal(trainer.gate_scores()[0], trainer.gate_scores()[0])


def test_a_loss_that_diverges_fails(tmp_path):
    with pytest.raises(DinflowError, match="learning_rate"):
        Trainer(DayWindow(toy_project(tmp_path, learning_rate=1e30), DAY), "din").fit(lambda *_: None)


def test_too_few_samples_are_refused(tmp_path):
    with pytest.raises(InputError, match="Too few samples"):
        Trainer(DayWindow(toy_project(tmp_path, users=1), DAY.replace(day=1)), "din")


def test_dices_moments_are_those_of_the_final_weights(tmp_path):
    trainer = Trainer(DayWindow(toy_project(tmp_path, learning_rate=1e-9, embedding_learning_rate=1e-9), DAY), "base")
    model = trainer.learner.model
    for _ in range(3):
        trainer.learner.epoch(trainer.validation)
    before = model.tower.activations[0].mean.numpy()
    model.first.bias.assign(model.first.bias + 5)
    trainer.learner.epoch(trainer.validation)
    shift = model.first.bias.numpy()
    assert shift.min() > 1
    np.testing.assert_allclose(model.tower.activations[0].mean, before + shift, atol=0.1)
