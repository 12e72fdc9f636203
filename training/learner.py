"""One model with its embedding table: a compiled training step, and scoring."""

import math
from collections.abc import Callable, Iterable

import keras
import numpy as np
import tensorflow as tf

from dinflow.core.errors import DinflowError
from dinflow.core.settings.learning import Training
from dinflow.training.data.batches import Batch, Shape, batches
from dinflow.training.data.blocks import Block
from dinflow.training.data.census import Census
from dinflow.training.data.features import PADDING, Features
from dinflow.training.layers.embedding import Embedding, Facts, Vectors
from dinflow.training.layers.row_adagrad import RowAdagrad
from dinflow.training.models import MODELS
from dinflow.training.models.ranker import Answer

AVERAGING = 0.01


class Learner:
    def __init__(self, model: str, features: Features, census: Census, settings: Training) -> None:
        keras.utils.set_random_seed(settings.seed)
        self.name, self.settings, self._random = model, settings, np.random.default_rng(settings.seed)
        self.embedding = Embedding(features, settings.embedding_size + MODELS[model].extra_width, settings.seed)
        self.model = MODELS[model](self.embedding, settings)
        requests = math.ceil(settings.batch_size / features.candidates)
        self.shape = Shape.fitting(requests, census.mean_lengths(), features.history_limits, self.model.recurrent)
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
        self.step = tf.function(self._step, autograph=False)
        self._dense_step = tf.function(self._update_dense, jit_compile=True, autograph=False)
        self._score = tf.function(lambda batch: tf.sigmoid(self.answer(batch).values), autograph=False)

    def answer(self, batch: Batch) -> Answer:
        """Validation and the exported model both score through this."""
        return self.model.answer(batch, self.embedding.vectors(batch), self.embedding.facts(batch), False)

    def epoch(self, blocks: Iterable[Block], advance: Callable[[int], None] = lambda _: None) -> tuple[float, int]:
        """One pass in random order. Gives the summed log loss and the number of samples."""
        loss, count = 0.0, 0
        for block in blocks:
            count += int(np.count_nonzero(block.candidates))
            for chosen, batch, labels in batches(block, self.shape, self._random.permutation(len(block.times))):
                loss += float(self.step(batch, labels))
                if not math.isfinite(loss):
                    raise DinflowError(f"The loss of {self.name} is {loss}. Lower training.learning_rate.")
                advance(len(chosen))
        # The average of the last steps has less of their noise, as a decaying rate would, but needs no known end.
        for variable, average in zip(self.model.trainable_variables, self._averages, strict=True):
            variable.assign(average)
        return loss, count

    def predict(self, block: Block) -> np.ndarray:
        """A probability for each real candidate, request by request."""
        scores = np.zeros(block.candidates.shape)
        for chosen, batch, _ in batches(block, self.shape, np.arange(len(scores))):
            scores[chosen] = self._score(batch).numpy()[: len(chosen)]
        return scores[block.candidates != PADDING]

    def _step(self, batch: Batch, labels: tf.Tensor) -> tf.Tensor:
        """The number of distinct rows varies, so the table's half of the step stays outside XLA."""
        rows, assemble = self.embedding.look_up(batch, self.settings.id_dropout)
        row_vectors = tf.gather(self.embedding.table, rows)
        with tf.GradientTape(watch_accessed_variables=False) as tape:
            tape.watch(row_vectors)
            vectors = assemble(row_vectors)
        loss, vector_gradients = self._dense_step(batch, vectors, self.embedding.facts(batch), labels)
        gradients = tape.gradient(vectors, row_vectors, vector_gradients)
        self.rows.apply(rows, row_vectors, tf.convert_to_tensor(gradients))
        return loss

    def _update_dense(
        self, batch: Batch, vectors: Vectors, facts: Facts, labels: tf.Tensor
    ) -> tuple[tf.Tensor, Vectors]:
        variables = self.model.trainable_variables
        real = tf.cast(batch.candidates > 0, tf.float32)
        with tf.GradientTape() as tape:
            tape.watch(vectors)
            answer = self.model.answer(batch, vectors, facts, True)
            loss = tf.reduce_sum(tf.nn.sigmoid_cross_entropy_with_logits(labels, answer.values) * real)
            # A sum, so that a sample counts the same in a batch that is not full.
            objective = loss + answer.extra_loss * tf.reduce_sum(real)
        gradients, vector_gradients = tape.gradient(objective, (list(variables), vectors))
        self._optimiser.apply(gradients, variables)
        rate = tf.maximum(AVERAGING, 10 / (9 + tf.cast(self._optimiser.iterations, tf.float32)))
        for variable, average in zip(variables, self._averages, strict=True):
            average.assign_add(rate * (variable - average))
        return loss, tf.nest.map_structure(tf.convert_to_tensor, vector_gradients)
