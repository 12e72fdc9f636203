"""Train a model on a window of the lake, and keep the weights of its best validation score."""

import math
import time
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import numpy as np

from dinflow.core.errors import InputError
from dinflow.core.progress import working
from dinflow.training.data.blocks import Block, blocks
from dinflow.training.data.dated_tables import dated_tables
from dinflow.training.data.features import PADDING, Features
from dinflow.training.data.id_counts import IdCounts
from dinflow.training.data.requests import read_requests
from dinflow.training.data.statistics import ItemStatistics
from dinflow.training.data.window import DayWindow, Span
from dinflow.training.fit.checkpoint import restore_checkpoint, save_checkpoint
from dinflow.training.fit.learner import Learner
from dinflow.training.fit.list_trainer import ListTrainer
from dinflow.training.fit.multi_worker import WorkerGroup
from dinflow.training.metrics import grouped_auc, quality

MIN_GAIN = 0.001  # of validation AUC; less is a plateau
PATIENT_STEPS = 100  # a small log's epoch is too few steps to call a plateau, unless the start was warm


class Trainer:
    def __init__(self, window: DayWindow, model: str, workers: WorkerGroup | None = None) -> None:
        settings = window.settings
        self.window, self.split, self._workers = window, window.split, workers
        self.id_counts = IdCounts(read_requests(window, self.split.train), len(settings.events.context))
        self._require_both_labels("training", self.id_counts.positives, self.id_counts.candidates)
        # Sampled negatives are drawn by popularity, so there an item's counts would only describe the sampler.
        statistics = None if settings.sampled else ItemStatistics(window)
        self.features = Features(settings, self.id_counts, *dated_tables(window), statistics)
        self.validation = self._held_out("validation", self.split.validation)
        self.gate = self._held_out("gate", self.split.gate)
        self.learner = Learner(model, self.features, self.id_counts, settings.training, workers)
        self.lists = ListTrainer(window, self.features, self.learner)
        self.span, self._warm = self.split.train, False

    def resume(self, checkpoint: Path, trained_until: int) -> None:
        """Start warm, and learn only the rows that the checkpoint has not."""
        restore_checkpoint(self.learner, self.features, checkpoint)
        self.span, self._warm = Span(trained_until, self.split.train.end), True
        self.lists.resume(checkpoint, self.span)

    def save_checkpoint(self, folder: Path) -> None:
        save_checkpoint(self.learner, self.features, folder, beside_model=True)
        self.lists.save_checkpoint(folder)

    def fit(self, report: Callable[[int, dict[str, float]], None]) -> float:
        """Train until the validation score stops rising, and return its best."""
        state = [*self.learner.by_row, *self.learner.dense]
        best_auc, best_state, idle_steps = -math.inf, [], 0.0
        for epoch in range(1, 1 + self.window.settings.training.max_epochs):
            figures = self._epoch(epoch)
            validation = quality(*self.scored(self.validation))
            if self._workers:
                # Rounding must not let one worker stop an epoch before another.
                validation = self._workers.broadcast(validation)
            report(epoch, figures | {f"validation_{name}": value for name, value in validation.items()})
            gained = validation["auc"] > best_auc + MIN_GAIN
            idle_steps = 0 if gained else idle_steps + figures["samples"] / self.learner.settings.batch_size
            if validation["auc"] > best_auc:
                best_auc, best_state = validation["auc"], [variable.numpy() for variable in state]
            if idle_steps >= (1 if self._warm else PATIENT_STEPS):
                break
        for variable, value in zip(state, best_state, strict=True):
            variable.assign(value)
        return best_auc

    def gate_scores(self) -> tuple[np.ndarray, dict[str, float]]:
        """A score for each candidate of the gate's rows, in the order of `gate_rows`, and their quality."""
        labels, scores = self.scored(self.gate)
        chunks = read_requests(self.window, self.split.gate)
        users = np.concatenate([chunk.users.to_numpy(zero_copy_only=False) for chunk in chunks])
        sizes = np.concatenate([(block.candidates != PADDING).sum(1) for block in self.gate])
        gauc = grouped_auc(labels, scores, np.repeat(users, sizes))
        return scores, quality(labels, scores) | ({} if gauc is None else {"gauc": gauc})

    def scored(self, held_out: list[Block]) -> tuple[np.ndarray, np.ndarray]:
        """Score held-out blocks. Returns labels and scores."""
        return _labels(held_out), np.concatenate([self.learner.predict(block) for block in held_out])

    def _epoch(self, epoch: int) -> dict[str, float]:
        started, total = time.perf_counter(), None if self._warm else self.id_counts.candidates
        with working(f"Epoch {epoch}", total) as (progress, task):
            training = blocks(read_requests(self.window, self.span), self.features)
            loss, count = self.learner.epoch(training, lambda samples: progress.advance(task, samples))
        rate = count / (time.perf_counter() - started)
        return {"train_log_loss": loss / max(count, 1), "samples": count, "samples_per_second": rate}

    def _held_out(self, part: str, span: Span) -> list[Block]:
        held_out = list(blocks(read_requests(self.window, span), self.features))
        labels = _labels(held_out)
        self._require_both_labels(part, int(labels.sum()), len(labels))
        if part == "gate":
            # As the exported model will see them: with one snapshot of the statistics, from before these rows.
            snapshot = self.features.statistics_at(span.start)
            held_out = [replace(block, statistics=snapshot[block.candidates]) for block in held_out]
        return held_out

    def _require_both_labels(self, part: str, positives: int, count: int) -> None:
        if not 0 < positives < count:
            raise InputError(
                f"Too few samples up to {self.window.day}: split by time, the {part} rows hold {positives} positives "
                f"and {count - positives} negatives, and need both. Run a later day, or check events.label."
            )


def _labels(held_out: list[Block]) -> np.ndarray:
    return np.concatenate([np.empty(0), *(block.labels[block.candidates != PADDING] for block in held_out)])
