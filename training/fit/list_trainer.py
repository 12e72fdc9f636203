"""Teach a trained ranker to order lists: fit its signal tower, then how much each of the two counts."""

import math
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import keras
import numpy as np
import tensorflow as tf
from scipy.optimize import minimize

from dinflow.core.arrays import runs
from dinflow.training.data.blocks import Block
from dinflow.training.data.features import Features
from dinflow.training.data.lists import FEWEST_TO_JUDGE, FEWEST_TO_LEARN, ListReader, Lists, positives
from dinflow.training.data.window import Span, Window
from dinflow.training.fit.learner import Learner
from dinflow.training.layers.signal_tower import SignalTower, mixed, tower_inputs
from dinflow.training.list_measure import ListMeasure, list_measure

TRAINING_LISTS, WARM_LISTS, VALIDATION_LISTS = 80_000, 15_000, 3_000
TRAINING_ROWS = 1_000_000  # of a log with labels
BATCH_ROWS, LEARNING_RATE, WEIGHT_DECAY, AVERAGING = 2_048, 0.006, 0.1, 0.005
MOST_PASSES, LEAST_STEPS, PATIENCE = 8, 40, 2  # a pass is followed by a check
POINTWISE = 0.1  # where lists decide; it keeps scores comparable from one request to the next
SHORTLIST = 30  # of the tower's best; the ranker's logit seldom lifts another into the top ten
BY_CANDIDATE = ("candidates", "labels", "statistics")
FILE = "signal_tower.npz"


class Encoded(NamedTuple):
    inputs: np.ndarray  # [candidates, tower inputs]
    labels: np.ndarray
    weights: np.ndarray
    sizes: np.ndarray  # [lists]

    @property
    def owners(self) -> np.ndarray:
        return np.repeat(np.arange(len(self.sizes), dtype=np.int32), self.sizes)


class ListTrainer:
    def __init__(self, window: Window, features: Features, learner: Learner) -> None:
        self._window, self._features, self._learner, self._reader = window, features, learner, ListReader(window)
        self._seed, self._span = window.settings.training.seed, window.split.train
        self._inherited: list[np.ndarray] = []
        self.tower: SignalTower | None = None
        """None if the log has too few lists. The version then takes no signals."""

    def resume(self, checkpoint: Path, span: Span) -> None:
        """Start from a parent's tower, if it has one, and then learn only this span."""
        if (checkpoint / FILE).exists():
            with np.load(checkpoint / FILE) as arrays:
                self._inherited, self._span = [arrays["scaling"], arrays["weights"]], span

    def save_checkpoint(self, folder: Path) -> None:
        if self.tower:
            np.savez(folder / FILE, scaling=self.tower.scaling.numpy(), weights=self.tower.weights.numpy())

    def fit(self) -> dict[str, float]:
        """Returns figures on the validation rows, of which `validation_lists` is the gate's measure."""
        held_out = list(self._reader.read(self._window.split.validation, VALIDATION_LISTS))
        if positives(held_out) < FEWEST_TO_JUDGE:
            return {}
        blocks, validation = self._encode(held_out, keep_blocks=True)
        _, training = self._encode(self._reader.read(*self._training_lists(), for_training=True))
        if not self._inherited and training.labels.sum() < FEWEST_TO_LEARN:
            return {}
        measure = list_measure(self._window.settings.sampled, validation.labels, validation.sizes)
        sample = validation.inputs if self._inherited else training.inputs[:: 1 + len(training.inputs) // 100_000]
        self.tower = tower = SignalTower(sample, self._seed)
        for variable, value in zip((tower.scaling, tower.weights), self._inherited, strict=False):
            variable.assign(value)
        alone = self._fit_tower(tower, training, validation, measure)
        together = self._fit_mixture(tower, blocks, validation, measure)
        figures = {"validation_lists": together, "validation_lists_signals_alone": alone}
        return figures | {"ranker_weight": float(tower.mixture[0]), "training_lists": len(training.sizes)}

    def _training_lists(self) -> tuple[Span, int]:
        window, span, most = self._window, self._span, WARM_LISTS if self._inherited else TRAINING_LISTS
        if not window.settings.sampled:
            return span, min(most, int(TRAINING_ROWS / window.request_size))
        # Spread over more time than so many lists take, or a day's few hits would be all that it sees.
        return Span(max(span.start, window.newest(5 * most, span.end).start), span.end), most

    def _encode(self, parts: Iterable[Lists], keep_blocks: bool = False) -> tuple[list[Block], Encoded]:
        blocks, encoded = [], []
        for lists in parts:
            block = lists.encoded(self._features)
            inputs = tower_inputs(lists.values, self._learner.numbers(block)).numpy().astype(np.float16)
            encoded.append(Encoded(inputs, lists.labels.astype(np.float32), lists.weights, lists.sizes))
            blocks += [block] * keep_blocks
        nothing = [Encoded(*[np.zeros(0, np.int32)] * 4)]
        return blocks, Encoded._make(map(np.concatenate, zip(*encoded or nothing, strict=True)))

    def _fit_tower(self, tower: SignalTower, training: Encoded, validation: Encoded, measure: ListMeasure) -> float:
        """Keep the weights with the best measure, among which are a parent's."""
        learning, average = tf.Variable(tower.weights), tf.Variable(tower.weights)
        optimiser = keras.optimizers.AdamW(LEARNING_RATE / (3 if self._inherited else 1), WEIGHT_DECAY)
        optimiser.build([learning])

        @tf.function(reduce_retracing=True, autograph=False)
        def step(inputs: tf.Tensor, labels: tf.Tensor, weights: tf.Tensor, owners: tf.Tensor) -> None:
            with tf.GradientTape() as tape:
                loss = list_loss(tower.logits(learning, inputs), labels, weights, owners, measure)
            optimiser.apply([tape.gradient(loss, learning)], [learning])
            rate = tf.maximum(AVERAGING, 10 / (9 + tf.cast(optimiser.iterations, tf.float32)))
            average.assign_add(rate * (learning - average))

        def measured() -> float:
            return measure.of(validation.labels, tower.logits(average, validation.inputs).numpy(), validation.owners)

        random, starts = np.random.default_rng(self._seed), np.cumsum(training.sizes) - training.sizes
        steps = min(max(len(training.labels) // BATCH_ROWS, LEAST_STEPS), len(training.sizes))
        best, idle = measured() if self._inherited else -math.inf, 0
        for _ in range(MOST_PASSES if steps else 0):
            for lists in np.array_split(random.permutation(len(starts)), steps):
                rows, owners = runs(starts[lists], training.sizes[lists]), np.arange(len(lists), dtype=np.int32)
                step(*(each[rows] for each in training[:3]), owners.repeat(training.sizes[lists]))
            idle += 1
            if (value := measured()) > best:
                best, idle = value, 0
                tower.weights.assign(average)
            if idle >= (1 if self._inherited else PATIENCE):
                break
        return best

    def _fit_mixture(self, tower: SignalTower, blocks: list[Block], validation: Encoded, measure: ListMeasure) -> float:
        """On the validation rows, because the ranker's logit is only honest on rows that it has not learned."""
        of_tower, owners = tower.logits(tower.weights, validation.inputs).numpy(), validation.owners
        of_ranker, start = np.full(len(of_tower), np.nan, np.float32), 0
        for block in blocks:
            real = block.candidates > 0
            places = start + np.cumsum(real).reshape(real.shape) - 1
            best = np.argsort(np.where(real, -of_tower[places], np.inf), axis=1, kind="stable")[:, :SHORTLIST]
            rows = np.arange(len(best))[:, None]
            short = replace(block, **{name: getattr(block, name)[rows, best] for name in BY_CANDIDATE})
            of_ranker[places[rows, best][real[rows, best]]] = self._learner.logits(short)
            start += int(real.sum())
        kept = ~np.isnan(of_ranker)
        # Where retrieval missed, there is nothing to put first.
        useful = kept & (np.bincount(owners, validation.labels * kept)[owners] > 0 if measure.retrieved else True)
        logits, targets = (of_ranker[useful], of_tower[useful]), (validation.labels[useful], validation.weights[useful])

        def loss_and_gradient(given: np.ndarray) -> tuple[float, np.ndarray]:
            mixture = tf.constant(given, tf.float32)
            with tf.GradientTape() as tape:
                tape.watch(mixture)
                # The prior keeps a few rows from deciding much.
                prior = 4 * tf.reduce_sum(tf.square(mixture[:2] - [0, 1]))
                loss = list_loss(mixed(mixture, *logits), *targets, owners[useful], measure) + prior
            return float(loss), tape.gradient(loss, mixture).numpy().astype(np.float64)

        bounds = [(0, None), (0, None), (None, None)]
        found = minimize(loss_and_gradient, [0, 1, 0], jac=True, bounds=bounds, options={"ftol": 1e-6, "maxiter": 30})
        tower.mixture.assign(found.x.astype(np.float32))
        scores = np.where(kept, mixed(tower.mixture, of_ranker, of_tower).numpy(), -1e9)
        return measure.of(validation.labels, scores, owners)


def list_loss(
    logits: tf.Tensor, labels: tf.Tensor, weights: tf.Tensor, owners: tf.Tensor, measure: ListMeasure
) -> tf.Tensor:
    """The summed log loss of each candidate and, where lists decide, of a softmax over each list."""
    pointwise = tf.reduce_sum(weights * tf.nn.sigmoid_cross_entropy_with_logits(labels, logits))
    if measure.pooled:
        return pointwise
    count = tf.reduce_max(owners) + 1
    shifted = logits - tf.gather(tf.math.unsorted_segment_max(tf.stop_gradient(logits), owners, count), owners)
    totals = tf.gather(tf.math.unsorted_segment_sum(weights * tf.exp(shifted), owners, count), owners)
    return POINTWISE * pointwise + tf.reduce_sum(labels * (tf.math.log(totals) - shifted))
