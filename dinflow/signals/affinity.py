"""How well items go with a user's history: by co-visits, and by what similar users took."""

from typing import NamedTuple

import numpy as np

from dinflow.signals.compiled import best_rows, compiled, inlined, new_table, positions_of, row_of
from dinflow.signals.event_log import NOBODY, LogArrays

SEEDS = 20  # the user's newest positives
OCCURRENCES = 200  # the newest of the newest seed; older seeds get fewer
REACH = 5  # steps before and after an occurrence, in its user's sequence
NEIGHBOURS, NEIGHBOURS_ITEMS = 60, 40
HOUR = 3_600_000
AFFINITIES = (
    "covisits",  # the newer seeds count more
    "covisits_lately",  # and so do the newer pairs
    "covisits_evenly",
    "covisits_in_session",  # pairs that are close in time, of the seeds that are close to the newest
    "follows",  # only after the seed
    "follows_last_lately",
    "next_after_last",
    "linked_seeds",
    "similar_users",
    "similar_users_lately",
)
COVISITS, COVISITS_LATELY, SIMILAR_USERS, WIDTH = 0, 1, 8, len(AFFINITIES)
SCALE = 100  # so that a faint affinity is near 1, like a count


class Affinities(NamedTuple):
    """A table of `compiled.new_table`, with scores for each of its rows. Row 0 stands for every other item."""

    slots: np.ndarray
    items: np.ndarray
    scores: np.ndarray


@compiled
def affinities(log: LogArrays, user: int, seeds: np.ndarray, times: np.ndarray, first: int, end: int) -> Affinities:
    """From the positions `first` up to `end`. `seeds` and their `times` are newest first."""
    count, most = min(len(seeds), SEEDS), 0
    for age in range(count):
        most += min(len(positions_of(log.by_item, seeds[age], first, end)), 2 * OCCURRENCES // (2 + age))
    slots, items = new_table(most * 2 * REACH + min(most, NEIGHBOURS) * NEIGHBOURS_ITEMS)
    user_slots, users = new_table(most)
    scores, overlaps = np.empty((len(items), WIDTH), np.float32), np.zeros(most + 1, np.float32)
    last_seed, cleared = np.full(len(items), -1, np.int8), 0
    scores[0] = 0
    for age in range(count):
        everywhere = positions_of(log.by_item, seeds[age], first, end)
        occurrences = everywhere[max(len(everywhere) - 2 * OCCURRENCES // (2 + age), 0) :]
        weight, by_age = SCALE / np.sqrt(len(occurrences)), 1 / (1 + age)
        by_time, rarity = 1 / np.sqrt(1 + (times[0] - times[age]) / HOUR), 1 / np.log(2 + len(everywhere))
        for position in occurrences[::-1]:
            other = log.users[position]
            if other in (NOBODY, user):
                continue
            overlaps[row_of(user_slots, users, other, True)] += rarity * np.sqrt(by_age)
            start, place = log.by_user.starts[other], log.places[position]
            for step in range(max(-REACH, -place), min(REACH + 1, log.by_user.sizes[other] - place)):
                beside = log.by_user.pool[start + place + step]
                if step == 0 or not first <= beside < end:
                    continue
                row = row_of(slots, items, log.items[beside], True)
                if row > cleared:
                    cleared = _clear(scores, row)
                near, lately = weight / abs(step), 1 / (1 + (end - beside) / 2000)
                scores[row, 0] += near * by_age
                scores[row, 1] += near * by_age * lately
                scores[row, 2] += near
                scores[row, 3] += near * by_time / (1 + abs(log.times[beside] - log.times[position]) / HOUR)
                if step > 0:
                    scores[row, 4] += near * by_age * by_age
                    if age == 0:
                        scores[row, 5] += near * lately * lately
                        scores[row, 6] += SCALE * (step == 1) / len(occurrences)
                scores[row, 7] += last_seed[row] != age
                last_seed[row] = age
    for neighbour in best_rows(overlaps[: users[0] + 1], NEIGHBOURS):
        own = positions_of(log.by_user, users[neighbour], first, end)
        likeness = SCALE * overlaps[neighbour] ** 2 / np.sqrt(len(own))
        for position in own[max(len(own) - NEIGHBOURS_ITEMS, 0) :]:
            row = row_of(slots, items, log.items[position], True)
            if row > cleared:
                cleared = _clear(scores, row)
            scores[row, SIMILAR_USERS] += likeness
            scores[row, SIMILAR_USERS + 1] += likeness / (1 + (end - position) / 2000)
    return Affinities(slots, items[: cleared + 1], scores[: cleared + 1])


@inlined
def _clear(scores: np.ndarray, row: int) -> int:
    for column in range(WIDTH):
        scores[row, column] = 0
    return row
