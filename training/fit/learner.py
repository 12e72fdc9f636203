"""One model with its embedding table: a compiled training step, and scoring."""

import math
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import NamedTuple

import keras
import numpy as np
import tensorflow as tf
from scipy.special import expit

from dinflow.core.errors import DinflowError
from dinflow.settings.learning import TrainingSettings
from dinflow.training.data.batches import Batch, Shape, batches
from dinflow.training.data.blocks import Block
from dinflow.training.data.features import PADDING, Features
from dinflow.training.data.id_counts import IdCounts
from dinflow.training.fit.multi_worker import WorkerGroup
from dinflow.training.fit.traced_function import TracedFunction
from dinflow.training.layers.dice import restart_moments
from dinflow.training.layers.embedding import Embedding, FixedInputs, Vectors
from dinflow.training.layers.row_adagrad import RowAdagrad
from dinflow.training.models import model_class
from dinflow.training.models.ranker import ModelOutput

AVERAGING = 0.01  # the newest step's share in the average of the dense weights
# A step is too small for one operation to use two cores well, so the halves of a batch run side by side.
CPU_SHARDS = 2
SETTLING_SHARDS = 12
SCORED_AT_ONCE = 2048  # candidates; scoring is not compiled, so each operation needs more work

Shard = tuple[Batch, np.ndarray]
RowChange = tuple[tf.Tensor, tf.Tensor, tf.Tensor]
"""Rows of the table, their vectors and their gradients."""


class DenseChange(NamedTuple):
    """One shard's loss, and its updates to the dense weights."""

    loss: tf.Tensor
    gradients: list[tf.Tensor]
    moving: list[tf.Tensor]  # new values of what is not trained: Dice's moments, and dropout's seed


class Learner:
    def __init__(
        self,
        model: str,
        features: Features,
        id_counts: IdCounts,
        settings: TrainingSettings,
        workers: WorkerGroup | None = None,
    ) -> None:
        keras.utils.set_random_seed(settings.seed)
        self.name, self.settings, self._random = model, settings, np.random.default_rng(settings.seed)
        self.embedding = Embedding(features, settings.embedding_size + model_class(model).extra_width, settings.seed)
        self.model = model_class(model)(self.embedding, settings)
        self._workers = workers if workers and workers.size > 1 else None
        self.shards = self._workers.size if self._workers else 1 if tf.config.get_visible_devices("GPU") else CPU_SHARDS
        requests = math.ceil(settings.batch_size / features.candidates / self.shards)
        self._shape_for = partial(
            Shape.fitting,
            mean_lengths=id_counts.mean_lengths(),
            limits=features.history_limits,
            recurrent=self.model.recurrent,
        )
        self.shape = self._shape_for(requests)
        # The paper's loss is a mean over the batch, and ours a sum.
        decay = settings.regularisation * settings.batch_size
        self.rows = RowAdagrad(self.embedding.table, settings.embedding_learning_rate, features.occurrences, decay)
        self._optimiser = keras.optimizers.Adam(settings.learning_rate)
        self._optimiser.build(self.model.trainable_variables)
        self._averages = [tf.Variable(variable.value) for variable in self.model.trainable_variables]
        self.by_row = [self.embedding.table, self.rows.accumulators]
        """The state that has a row for each id."""
        self.dense = [self.embedding.moments, *self.model.variables, *self._averages, *self._optimiser.variables]
        """All other state."""
        self._last = deque[Shard](maxlen=SETTLING_SHARDS)
        self._step = TracedFunction(self._update)
        self._outputs: dict[tuple[str, int], TracedFunction] = {}
        self._settle = TracedFunction(self._update_moments)
        self._differentiate = tf.function(self._dense_gradients, jit_compile=True, autograph=False)
        self._apply = tf.function(self._update_dense, jit_compile=True, autograph=False)

    def answer(self, batch: Batch) -> ModelOutput:
        """Run the model on a batch. Validation and the exported model both score through this."""
        return self.model.answer(batch, *self.embedding.inputs(batch))

    def epoch(self, blocks: Iterable[Block], advance: Callable[[int], None] = lambda _: None) -> tuple[float, int]:
        """Train for one pass, and leave the model ready to be exported. Returns what `learn` does."""
        figures = self.learn(blocks, advance)
        # The average of the last steps has less of their noise, as a decaying rate would, but needs no known end.
        for variable, average in zip(self.model.trainable_variables, self._averages, strict=True):
            variable.assign(average)
        # Dice's moments describe the weights on the way here, which miscalibrates a short training.
        if self._last and restart_moments(self.model):
            for shard in self._last:
                self._settle(*shard)
        return figures

    def learn(self, blocks: Iterable[Block], advance: Callable[[int], None] = lambda _: None) -> tuple[float, int]:
        """Train for one pass in random order. Returns the summed log loss and the number of samples."""
        loss, count = 0.0, 0
        self._last.clear()
        for shards in self._steps(blocks):
            loss += float(self._step([shards[self._workers.rank]] if self._workers else shards))
            if not math.isfinite(loss):
                raise DinflowError(f"The loss of {self.name} is {loss}. Lower training.learning_rate.")
            count += (samples := sum(int(np.count_nonzero(batch.candidates)) for batch, _ in shards))
            advance(samples)
            self._last += shards
        return loss, count

    def predict(self, block: Block) -> np.ndarray:
        """A probability for each real candidate, request by request."""
        return np.asarray(expit(self.logits(block)), np.float64)

    def logits(self, block: Block) -> np.ndarray:
        return self._output(block, "values", SCORED_AT_ONCE)

    def numbers(self, block: Block) -> np.ndarray:
        """The model's numeric inputs for each real candidate. They depend on no weight."""
        return self._output(block, "numbers", 4 * SCORED_AT_ONCE)

    def _output(self, block: Block, field: str, candidates: int) -> np.ndarray:
        count, width = block.candidates.shape
        if (field, width) not in self._outputs:
            self._outputs[field, width] = TracedFunction(lambda batch: getattr(self.answer(batch), field))
        order, parts = [], []
        for chosen, batch, _ in batches(block, self._shape_for(math.ceil(candidates / width)), np.arange(count)):
            order.append(chosen)
            parts.append(self._outputs[field, width](batch).numpy()[: len(chosen)])
        return np.asarray(np.concatenate(parts)[np.argsort(np.concatenate(order))][block.candidates != PADDING])

    def _steps(self, blocks: Iterable[Block]) -> Iterator[list[Shard]]:
        waiting: list[Shard] = []
        for block in blocks:
            for _, batch, labels in batches(block, self.shape, self._random.permutation(len(block.times))):
                waiting.append((batch, labels))
                if len(waiting) == self.shards:
                    yield waiting
                    waiting = []
        if waiting:
            yield waiting + [tf.nest.map_structure(np.zeros_like, waiting[0])] * (self.shards - len(waiting))

    def _update(self, shards: list[Shard]) -> tf.Tensor:
        """Take one step. The number of distinct rows varies, so the table's part stays outside XLA."""
        changes, row_changes = [], []
        for batch, labels in shards:
            lookup, fixed = self.embedding.look_up(batch, self.settings.id_dropout)
            row_vectors = tf.gather(self.embedding.table, lookup.rows)
            with tf.GradientTape(watch_accessed_variables=False) as tape:
                tape.watch(row_vectors)
                vectors = self.embedding.assemble(lookup, row_vectors)
            change, vector_gradients = self._differentiate(batch, vectors, fixed, labels)
            changes.append(change)
            row_changes.append((lookup.rows, row_vectors, tape.gradient(vectors, row_vectors, vector_gradients)))
        if self._workers:
            changes, row_changes = self._exchange(self._workers, changes[0], row_changes[0])
        for rows, row_vectors, gradients in row_changes:
            self.rows.apply(rows, row_vectors, tf.convert_to_tensor(gradients))
        return self._apply(changes)

    def _exchange(
        self, workers: WorkerGroup, change: DenseChange, own: RowChange
    ) -> tuple[list[DenseChange], list[RowChange]]:
        """Exchange gradients, so that each worker takes the step that one would with all shards."""
        loss, *gradients = workers.summed([change.loss, *change.gradients])
        with tf.control_dependencies([loss]):
            shares = workers.rows_of_each(own[0], tf.convert_to_tensor(own[2]))
        by_row = [(rows, tf.gather(self.embedding.table, rows), share) for rows, share in shares]
        return [DenseChange(loss, gradients, change.moving)], by_row

    def _update_moments(self, batch: Batch, labels: tf.Tensor) -> None:
        """Update Dice's moments through the training's own function, which spares compiling another."""
        self._keep(self._differentiate(batch, *self.embedding.inputs(batch), labels)[0])

    def _keep(self, change: DenseChange) -> None:
        for variable, value in zip(self.model.non_trainable_variables, change.moving, strict=True):
            variable.assign(value)

    def _dense_gradients(
        self, batch: Batch, vectors: Vectors, fixed: FixedInputs, labels: tf.Tensor
    ) -> tuple[DenseChange, Vectors]:
        """Compute a shard's gradients. No variable changes, so shards need not wait for each other."""
        real = tf.cast(batch.candidates > 0, tf.float32)
        with tf.GradientTape() as tape, keras.StatelessScope():
            tape.watch(vectors)
            answer = self.model.answer(batch, vectors, fixed, True)
            loss = tf.reduce_sum(tf.nn.sigmoid_cross_entropy_with_logits(labels, answer.values) * real)
            # A sum, so that a sample counts the same in a batch that is not full.
            objective = loss + answer.extra_loss * tf.reduce_sum(real)
            moving = [tf.convert_to_tensor(variable.value) for variable in self.model.non_trainable_variables]
        gradients, vector_gradients = tape.gradient(objective, (list(self.model.trainable_variables), vectors))
        return DenseChange(loss, gradients, moving), tf.nest.map_structure(tf.convert_to_tensor, vector_gradients)

    def _update_dense(self, changes: list[DenseChange]) -> tf.Tensor:
        variables = self.model.trainable_variables
        self._optimiser.apply(
            [tf.add_n(parts) for parts in zip(*(each.gradients for each in changes), strict=True)], variables
        )
        self._keep(changes[0])
        rate = tf.maximum(AVERAGING, 10 / (9 + tf.cast(self._optimiser.iterations, tf.float32)))
        for variable, average in zip(variables, self._averages, strict=True):
            average.assign_add(rate * (variable - average))
        return tf.add_n([change.loss for change in changes])
