"""A DRN's SavedModel: raw ids in, Q-values out."""

from pathlib import Path

import tensorflow as tf

from dinflow.signals.values import SIZE
from dinflow.training.data.batches import Batch
from dinflow.training.drn.features import with_signals
from dinflow.training.drn.network import Choices, choices_of
from dinflow.training.drn.trainer import DrnTrainer
from dinflow.training.export.raw_requests import RawRequests, Tensors


def save_drn_graph(trainer: DrnTrainer, folder: Path) -> None:
    layer, network, weights = trainer.layer, trainer.network, trainer.weights
    layer.catalogue.drop_before(trainer.window.split.gate.start)
    requests = RawRequests(trainer.experience.features, layer.catalogue, recurrent=False, lists_all_items=True)
    own = tf.Variable(weights, trainable=False)

    def choices_in(batch: Batch, signals: tuple[tf.Tensor, ...]) -> Choices:
        choices = choices_of(*layer(batch), batch.candidates)
        return choices._replace(actions=with_signals(choices.actions, *signals)) if signals else choices

    def score(inputs: Tensors, *signals: tf.Tensor) -> Tensors:
        batch, _ = requests.many(inputs)
        values = network(own, choices_in(batch, signals))
        scores = tf.scatter_nd(tf.where(batch.candidates > 0), values, tf.shape(batch.candidates, tf.int64))
        # It weighs no behaviour above another, so there is none to name.
        return {"scores": scores, "attention": tf.zeros([0, tf.shape(scores)[1]]), "places": tf.zeros([0], tf.int64)}

    def duel(inputs: Tensors, rivals: tf.Tensor, *signals: tf.Tensor) -> tf.Tensor:
        choices = choices_in(requests.many(inputs)[0], signals)
        return tf.stack([network(rival, choices) for rival in tf.unstack(rivals)])

    more = [tf.TensorSpec([None, SIZE])] if trainer.experience.has_signals else []
    scoring, duelling = requests.traced(score, *more), requests.traced(duel, tf.TensorSpec([2, len(weights)]), *more)
    requests.save(folder, state=[layer, network], weights=own, score_one=scoring, score_many=scoring, duel=duelling)
