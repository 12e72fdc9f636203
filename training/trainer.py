"""Train a model on a window of the lake, and keep the weights of its best validation score."""

import math
import time
from collections.abc import Callable, Iterable

import numpy as np
from rich.console import Console
from rich.progress import Progress

from dinflow.core.errors import DinflowError, InputError
from dinflow.training.data.batches import Shape, batches
from dinflow.training.data.blocks import Block, blocks
from dinflow.training.data.census import Census
from dinflow.training.data.features import PADDING, Features
from dinflow.training.data.requests import read_requests
from dinflow.training.data.window import Span, Window
from dinflow.training.learner import Learner
from dinflow.training.metrics import grouped_auc, quality

MIN_GAIN = 0.0005  # of validation AUC; less is a plateau
SLOW_DOWN = 0.25
PATIENT_STEPS = 300  # a small log's epoch is too few steps to call a plateau


class Trainer:
    def __init__(self, window: Window, model: str) -> None:
        settings = window.settings
        self.window, self.name, self.split = window, model, window.split()
        self.census = Census(read_requests(window, self.split.train), len(settings.events.context))
        self._require_both_labels("training", self.census.positives, self.census.candidates)
        self.features = Features(settings, self.census, window.snapshot(window.items), window.snapshot(window.users))
        self._validation = self._held_out("validation", self.split.validation)
        self._gate = self._held_out("gate", self.split.gate)
        self.learner = Learner(model, self.features, settings.training)
        requests = math.ceil(settings.training.batch_size / window.candidates)
        limits = settings.samples.history, settings.samples.passed_history
        self.shape = Shape.fitting(self.census, requests, *limits, self.learner.model.recurrent)

    def fit(self, report: Callable[[int, dict[str, float]], None]) -> float:
        """Slows down at the first plateau and stops at the second. Gives the best validation AUC."""
        settings = self.window.settings.training
        random = np.random.default_rng(settings.seed)
        best_auc, best_weights, slowed, idle_steps = -math.inf, [], False, 0
        for epoch in range(1, settings.max_epochs + 1):
            figures = self._epoch(epoch, random)
            validation = quality(*self._scored(self._validation))
            report(epoch, figures | {f"validation_{name}": value for name, value in validation.items()})
            gained = validation["auc"] > best_auc + MIN_GAIN
            idle_steps = 0 if gained else idle_steps + self.census.requests // self.shape.requests
            if validation["auc"] > best_auc:
                best_auc, best_weights = validation["auc"], [weight.numpy() for weight in self.learner.weights]
            if idle_steps >= PATIENT_STEPS:
                if slowed:
                    break
                self._restore(best_weights)
                self.learner.slow_down(SLOW_DOWN)
                slowed, idle_steps = True, 0
        self._restore(best_weights)
        return best_auc

    def gate_scores(self) -> tuple[np.ndarray, dict[str, float]]:
        """A score for each candidate of the gate's rows, in the order of `gate_rows`, and their quality."""
        labels, scores = self._scored(self._gate)
        chunks = read_requests(self.window, self.split.gate)
        users = np.concatenate([chunk.users.to_numpy(zero_copy_only=False) for chunk in chunks])
        sizes = np.concatenate([(block.candidates != PADDING).sum(1) for block in self._gate])
        gauc = grouped_auc(labels, scores, np.repeat(users, sizes))
        return scores, quality(labels, scores) | ({} if gauc is None else {"gauc": gauc})

    def _epoch(self, epoch: int, random: np.random.Generator) -> dict[str, float]:
        started, loss, console = time.perf_counter(), 0.0, Console(stderr=True)
        with Progress(console=console, transient=True, disable=not console.is_terminal) as progress:
            task = progress.add_task(f"{self.name}, epoch {epoch}", total=self.census.requests)
            for block in self._blocks(self.split.train):
                for chosen, batch, labels in batches(block, self.shape, random.permutation(len(block.times))):
                    loss += float(self.learner.step(batch, labels))
                    if not math.isfinite(loss):
                        raise DinflowError(f"The loss of {self.name} is {loss}. Lower training.learning_rate.")
                    progress.advance(task, len(chosen))
        count = self.census.candidates
        return {"train_log_loss": loss / count, "samples_per_second": count / (time.perf_counter() - started)}

    def _restore(self, values: list[np.ndarray]) -> None:
        for weight, value in zip(self.learner.weights, values, strict=True):
            weight.assign(value)

    def _scored(self, held_out: list[Block]) -> tuple[np.ndarray, np.ndarray]:
        scores = [self.learner.predict(block, self.shape)[block.candidates != PADDING] for block in held_out]
        return _labels(held_out), np.concatenate(scores)

    def _blocks(self, span: Span) -> Iterable[Block]:
        return blocks(read_requests(self.window, span), self.features, self.window.candidates)

    def _held_out(self, part: str, span: Span) -> list[Block]:
        held_out = list(self._blocks(span))
        labels = _labels(held_out)
        self._require_both_labels(part, int(labels.sum()), len(labels))
        return held_out

    def _require_both_labels(self, part: str, positives: int, count: int) -> None:
        if not 0 < positives < count:
            raise InputError(
                f"Too few samples up to {self.window.day}: split by time, the {part} rows hold {positives} positives "
                f"and {count - positives} negatives, and need both. Run a later day, or check events.label."
            )


def _labels(held_out: list[Block]) -> np.ndarray:
    return np.concatenate([block.labels[block.candidates != PADDING] for block in held_out])
