"""Deep Interest Network (Zhou et al., KDD 2018): behaviours summed by their relevance to the candidate."""

import tensorflow as tf

from dinflow.settings.learning import TrainingSettings
from dinflow.training.layers.activation_unit import ActivationUnit
from dinflow.training.layers.embedding import Embedding
from dinflow.training.layers.history import History
from dinflow.training.models.base import Base
from dinflow.training.models.ranker import ModelOutput


class Din(Base):
    def __init__(self, embedding: Embedding, settings: TrainingSettings) -> None:
        super().__init__(embedding, settings)
        self.attention = ActivationUnit(self.item_size, settings.attention_units, settings.activation)
        self.softmax = settings.din.softmax

    def interest(self, candidates: tf.Tensor, behaviours: tf.Tensor, history: History, training: bool) -> ModelOutput:
        weights = self.attention(candidates, behaviours, history.requests, history.pairs, training=training)
        # The paper has none, so that the total weight carries intensity. The tower's summary does that too.
        if self.softmax:
            weights = history.softmax(weights)
        return ModelOutput(history.total(weights[..., None] * behaviours[:, None]), weights)
