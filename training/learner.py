"""One model with its embedding table: a compiled training step, and scoring."""

import keras
import numpy as np
import tensorflow as tf

from dinflow.core.settings.learning import Training
from dinflow.training.data.batches import Batch, Shape, batches
from dinflow.training.data.blocks import Block
from dinflow.training.data.features import Features
from dinflow.training.layers.embedding import Embedding, RowAdagrad, Vectors
from dinflow.training.models import MODELS


class Learner:
    def __init__(self, model: str, features: Features, settings: Training) -> None:
        keras.utils.set_random_seed(settings.seed)
        self.settings = settings
        self.embedding = Embedding(features, settings.embedding_size, settings.seed)
        self.model = MODELS[model](self.embedding, settings)
        self.weights = [self.embedding.table, *(variable.value for variable in self.model.variables)]
        self._table_optimiser = RowAdagrad(self.embedding.table)
        self._table_rate = tf.Variable(settings.embedding_learning_rate)
        self._optimiser = keras.optimizers.Adam(settings.learning_rate)
        self._optimiser.build(self.model.trainable_variables)
        self.step = tf.function(self._step, autograph=False)
        self._dense_step = tf.function(self._update_dense, jit_compile=True, autograph=False)
        self._score = tf.function(self.probabilities, autograph=False)

    def probabilities(self, batch: Batch) -> tf.Tensor:
        """[requests, candidates]. Validation and the exported model both score through this."""
        logits, _ = self.model.logits(batch, self.embedding.vectors(batch), self.embedding.numbers(batch), False)
        return tf.sigmoid(logits)

    def predict(self, block: Block, shape: Shape) -> np.ndarray:
        scores = np.zeros(block.candidates.shape)
        for chosen, batch, _ in batches(block, shape, np.arange(len(scores))):
            scores[chosen] = self._score(batch).numpy()[: len(chosen)]
        return scores

    def slow_down(self, factor: float) -> None:
        self._table_rate.assign(self._table_rate * factor)
        self._optimiser.learning_rate.assign(self._optimiser.learning_rate * factor)

    def _step(self, batch: Batch, labels: tf.Tensor) -> tf.Tensor:
        """The number of distinct rows varies, so the table's half of the step stays outside XLA."""
        rows, assemble = self.embedding.look_up(batch, self.settings.id_dropout)
        row_vectors = tf.gather(self.embedding.table, rows)
        with tf.GradientTape(watch_accessed_variables=False) as tape:
            tape.watch(row_vectors)
            vectors = assemble(row_vectors)
        loss, vector_gradients = self._dense_step(batch, vectors, self.embedding.numbers(batch), labels)
        gradients = tape.gradient(vectors, row_vectors, vector_gradients)
        self._table_optimiser.apply(rows, tf.convert_to_tensor(gradients), self._table_rate)
        return loss

    def _update_dense(
        self, batch: Batch, vectors: Vectors, numbers: tf.Tensor, labels: tf.Tensor
    ) -> tuple[tf.Tensor, Vectors]:
        variables = self.model.trainable_variables
        real = tf.cast(batch.candidates > 0, tf.float32)
        with tf.GradientTape() as tape:
            tape.watch(vectors)
            logits, extra_loss = self.model.logits(batch, vectors, numbers, True)
            loss = tf.reduce_sum(tf.nn.sigmoid_cross_entropy_with_logits(labels, logits) * real)
            # A sum, so that a sample counts the same in a batch that is not full.
            objective = loss + extra_loss * tf.reduce_sum(real)
        gradients, vector_gradients = tape.gradient(objective, (list(variables), vectors))
        self._optimiser.apply(gradients, variables)
        return loss, Vectors(*map(tf.convert_to_tensor, vector_gradients))
