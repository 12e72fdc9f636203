"""DIN, shown greedily and trained as often as DRN. It has DRN's item counts in place of the daily statistics."""

from copy import copy
from dataclasses import replace

import numpy as np
import tensorflow as tf

from dinflow.settings import Settings
from dinflow.simulator.policies.policy import REPLAY_BATCH, REPLAY_WINDOW, Policy, best
from dinflow.simulator.site import SHOWN
from dinflow.simulator.site_log import Round, SiteLog
from dinflow.training.data.batches import whole_batch
from dinflow.training.data.blocks import Block, joined
from dinflow.training.drn import counts
from dinflow.training.fit.learner import Learner

TYPICAL_LENGTHS = 10, 25  # of the two histories; they only size the batches


class GreedyDin(Policy):
    def __init__(self, site_log: SiteLog, settings: Settings, seed: int) -> None:
        super().__init__(site_log, settings, seed)
        features, id_counts = copy(site_log.encoding.features), copy(site_log.encoding.id_counts)
        features.candidates, features.statistics_size = SHOWN, counts.SIZE
        id_counts.requests, (id_counts.taken, id_counts.passed) = 1, TYPICAL_LENGTHS
        training = settings.training.model_copy(update={"seed": seed, "batch_size": REPLAY_BATCH * SHOWN})
        self._learner = Learner("din", features, id_counts, training)
        self._score = tf.function(
            lambda batch: self._learner.answer(batch).values, reduce_retracing=True, autograph=False
        )
        self._counts = tf.function(site_log.encoding.counts.__call__, reduce_retracing=True, autograph=False)
        self._shown: list[Block] = []

    def rank(self, round: Round) -> np.ndarray:
        return best(self._score(whole_batch(self._with_counts(round.block))).numpy())

    def observe(self, round: Round, places: np.ndarray, clicks: np.ndarray) -> None:
        candidates = np.take_along_axis(round.block.candidates, places, 1)
        self._shown.append(
            self._with_counts(replace(round.block, candidates=candidates, labels=clicks.astype(np.float32)))
        )
        while sum(len(block.times) for block in self._shown[1:]) >= REPLAY_WINDOW:
            del self._shown[0]

    def major_update(self, now: int, steps: int) -> None:
        window = joined(self._shown)
        self._learner.learn([window.take(self.random.integers(len(window.times), size=steps * REPLAY_BATCH))])

    def _with_counts(self, block: Block) -> Block:
        return replace(block, statistics=self._counts(block.candidates, block.times).numpy())
