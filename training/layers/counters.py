"""Counts over a request's own history. They are part of the model, so training and serving cannot differ."""

import tensorflow as tf

from dinflow.training.layers.history import History

HALF_LIVES = (60.0, 3_600.0, 86_400.0, 2_592_000.0)  # a minute, an hour, a day and a month, in seconds
HALF_LIFE_IN_BEHAVIOURS = 3.0


def counter_size(kinds: int, item_fields: int) -> int:
    """The width of `activity` and `matches` together."""
    return (2 * kinds - 1) * (1 + len(HALF_LIVES) + 2 * item_fields)


def activity(histories: list[History], limits: tuple[int, ...]) -> tf.Tensor:
    """[requests, size]: how much the user took and passed over lately, and the click rates that follow."""
    # Each kind has its own limit, so rates count only as far back as both kinds reach.
    reaches = [
        tf.where(history.lengths < limit, float("inf"), history.peak(history.seconds_ago * history.real))
        for history, limit in zip(histories, limits, strict=True)
    ]
    counts = []
    for history in histories:
        covered = tf.cast(history.seconds_ago <= history.spread(tf.reduce_min(reaches, 0)), tf.float32)
        faded = tf.exp(history.seconds_ago * [-0.693 / half_life for half_life in HALF_LIVES])
        counts.append(history.total(tf.concat([covered, faded], -1) * history.real))
    return with_balance(counts)


def matches(histories: list[History], candidate_keys: tf.Tensor, single_fields: int) -> tf.Tensor:
    """[requests, candidates, size]: behaviours that share the candidate's id, each feature, or its categories."""
    counts = []
    for history in histories:
        matched = shared_keys(history, candidate_keys, single_fields)
        faded = tf.exp(history.position * (-0.693 / HALF_LIFE_IN_BEHAVIOURS))[..., None]
        counts.append(history.total(tf.concat([matched, matched * faded], -1)))
    return with_balance(counts)


def shared_keys(history: History, candidate_keys: tf.Tensor, single_fields: int) -> tf.Tensor:
    """[slots, candidates, item fields]: 1 for an equal id or feature, and the share of the candidate's categories."""
    # -1 is unknown, and two unknown values are no match.
    own, wanted = history.keys[:, None], history.spread(tf.where(candidate_keys < 0, -2, candidate_keys))
    shared = [tf.cast(tf.equal(own[..., :single_fields], wanted[..., :single_fields]), tf.float32)]
    if own.shape[-1] > single_fields:
        equal = tf.cast(tf.equal(own[..., single_fields:, None], wanted[..., None, single_fields:]), tf.float32)
        listed = tf.reduce_sum(tf.cast(wanted[..., single_fields:] >= 0, tf.float32), -1)
        shared.append((tf.reduce_sum(equal, [-2, -1]) / tf.maximum(listed, 1))[..., None])
    return tf.concat(shared, -1)


def with_balance(counts: list[tf.Tensor]) -> tf.Tensor:
    """Log-scale the counts, and with two kinds add a smoothed click rate from -1 to 1."""
    inputs = [tf.math.log1p(count) / 2 for count in counts]
    if len(counts) == 2:
        taken, passed = counts
        inputs.append((taken - passed) / (taken + passed + 1))
    return tf.concat(inputs, -1)
