"""Attentional Factorization Machine (Xiao et al., IJCAI 2017): a linear term, and weighted pairs of fields."""

import tensorflow as tf

from dinflow.settings.learning import TrainingSettings
from dinflow.training.layers.embedding import Embedding
from dinflow.training.layers.pair_attention import PairAttention
from dinflow.training.layers.perceptron import dense
from dinflow.training.models.ranker import Inputs, ModelOutput, Ranker

# A row has one Adagrad accumulator, so at full scale the linear weight would take most of each step.
LINEAR_SCALE = 0.4


class Afm(Ranker):
    extra_width = 1  # each id's weight in the linear term

    def __init__(self, embedding: Embedding, settings: TrainingSettings) -> None:
        super().__init__(embedding, settings)
        self.width, self.attention_l2 = embedding.size, settings.afm.attention_l2
        self.numbers = dense(self.number_size, self.width)
        self.pairs = PairAttention(settings.embedding_size, settings.afm.attention_size, settings.dropout)

    def rank(self, inputs: Inputs, training: bool) -> ModelOutput:
        summaries = (history.summary()[:, None] + tf.zeros_like(inputs.candidates) for history in inputs.histories)
        # All numbers make one field, since a field for each would square their count. Its bias is w0.
        joined = tf.concat([inputs.candidates, *summaries, inputs.side, self.numbers(inputs.numbers)], -1)
        fields = tf.split(tf.reshape(joined, [-1, joined.shape[-1]]), joined.shape[-1] // self.width, -1)
        linear = LINEAR_SCALE * tf.add_n([field[:, -1] for field in fields])
        logits = linear + self.pairs([field[:, :-1] for field in fields], training=training)
        penalty = self.attention_l2 * tf.reduce_sum(tf.square(self.pairs.hidden.kernel))
        return ModelOutput(tf.reshape(logits, tf.shape(inputs.real)), inputs.histories[0].pairs, penalty)
