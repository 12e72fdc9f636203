"""The signals of a request's candidates. They are raw and never negative; the model scales them."""

from typing import NamedTuple

import numpy as np

from dinflow.signals.affinity import AFFINITIES, COVISITS, COVISITS_LATELY, SEEDS, SIMILAR_USERS, Affinities
from dinflow.signals.compiled import compiled, count_below, inlined, positions_of, row_of
from dinflow.signals.event_log import NOBODY, LogArrays
from dinflow.signals.item_counts import PRIOR_IMPRESSIONS

LOOK_BACK = 409_600
"""Positives, and as many passed-over impressions. No older event changes a signal."""
WINDOWS = (25, 100, 400, 1_600, 6_400, 25_600, 102_400, LOOK_BACK)  # each is the time of so many positives
LATEST = (1, 3, 10)
FADE = 1_000  # positives
TAKERS = 32  # an item's newest
NAMES = (
    *(f"{kind}_{window}" for window in WINDOWS for kind in ("taken", "passed", "rate")),
    *(f"positives_since_{nth}" for nth in LATEST),
    *("seconds_since_taken", "age_seconds", "age_positives", "share", "own_count", "own_newness"),
    *("takers_history", "takers_gap_seconds", "takers_new"),
    *AFFINITIES,
    # The same for all of a request's candidates.
    *("lag_seconds", "pace_seconds", "history_length", "idle_seconds", "seeds_popularity", "seeds_age_seconds"),
    *("best_covisits", "best_covisits_lately", "best_similar_users"),
)
"""Registered models take them in this order, so a change here needs a new input, and this one kept."""
SIZE, OF_ITEM = len(NAMES), NAMES.index("lag_seconds")
AFTER_WINDOWS, FIRST_AFFINITY = 3 * len(WINDOWS), NAMES.index(AFFINITIES[0])


class Visible(NamedTuple):
    """The positions of a log that a moment sees."""

    log: LogArrays
    first: int
    end: int


@compiled
def signal_values(
    taken: Visible,
    passed: Visible,
    related: Affinities,
    seeds: np.ndarray,
    times: np.ndarray,
    time: int,
    items: np.ndarray,
) -> np.ndarray:
    """[items, SIZE] for a list in use until `time`. Ages count to the newest event, and the lag from there on."""
    values, end = np.zeros((len(items), SIZE), np.float32), taken.end
    if end == taken.first:
        return values
    newest = taken.log.times[end - 1]
    if passed.end > passed.first:
        newest = max(newest, passed.log.times[passed.end - 1])
    starts, passed_starts = np.empty(len(WINDOWS), np.int64), np.empty(len(WINDOWS), np.int64)
    for n in range(len(WINDOWS)):
        starts[n] = max(end - WINDOWS[n], taken.first)
        passed_starts[n] = min(max(count_below(passed.log.times, taken.log.times[starts[n]]), passed.first), passed.end)
    for place in range(len(items)):
        row, item = values[place], items[place]
        own = positions_of(taken.log.by_item, item, taken.first, end)
        passes = positions_of(passed.log.by_item, item, passed.first, passed.end)
        for n in range(len(WINDOWS)):
            clicks, others = len(own) - count_below(own, starts[n]), len(passes) - count_below(passes, passed_starts[n])
            row[3 * n], row[3 * n + 1] = clicks, others
            # In hundredths of the window's mean rate, and pulled towards it.
            mean = (end - starts[n]) / (end - starts[n] + passed.end - passed_starts[n])
            row[3 * n + 2] = 100 * (clicks / mean + PRIOR_IMPRESSIONS) / (clicks + others + PRIOR_IMPRESSIONS)
        for n in range(len(LATEST)):
            row[AFTER_WINDOWS + n] = end - own[-LATEST[n]] if len(own) >= LATEST[n] else LOOK_BACK
        born = min(
            taken.log.times[own[0]] if len(own) else newest, passed.log.times[passes[0]] if len(passes) else newest
        )
        rest = row[AFTER_WINDOWS + len(LATEST) :]
        rest[0] = (newest - taken.log.times[own[-1] if len(own) else taken.first]) / 1000
        rest[1], rest[2] = (newest - born) / 1000, end - own[0] if len(own) else 0
        rest[3] = _faded_count(own, end) * (FADE + end - taken.first) / (FADE * (end - taken.first))
        for age in range(len(seeds) if item >= 0 else 0):
            if seeds[age] == item:
                rest[4] += 1
                rest[5] += 10 / (1 + age)
        rest[6], rest[7], rest[8] = _takers(taken.log, own, taken.first)
        found = row_of(related.slots, related.items, item, False)
        for n in range(related.scores.shape[1]):
            row[FIRST_AFFINITY + n] = related.scores[found, n]
    shared = _of_request(taken, related, seeds, times, time, newest)
    for place in range(len(items)):
        for n in range(len(shared)):
            values[place, OF_ITEM + n] = shared[n]
    return values


@inlined
def _faded_count(positions: np.ndarray, end: int) -> float:
    """The newer count more. The older ones are sampled, ever more thinly."""
    total, back = 0.0, 0
    while back < len(positions):
        step = min(1 + back // 16, len(positions) - back)
        total += step / (1 + (end - 1 - positions[-1 - back - step // 2]) / FADE) ** 2
        back += step
    return total


@inlined
def _takers(log: LogArrays, positions: np.ndarray, first: int) -> tuple[float, float, float]:
    """Who takes the item: how much they had taken, how long ago they last did, and how many in ten never had."""
    lengths, gaps, new, count = 0.0, 0.0, 0, min(len(positions), TAKERS)
    for back in range(count):
        position = positions[-1 - back]
        start, place = log.by_user.starts[log.users[position]], log.places[position]
        previous = log.by_user.pool[start + place - 1] if place and log.users[position] != NOBODY else -1
        if previous < first:
            new += 1
            continue
        if log.by_user.pool[start] < first:
            place -= count_below(log.by_user.pool[start : start + place], first)
        lengths += np.log1p(np.float32(place))
        gaps += np.log1p(np.float32((log.times[position] - log.times[previous]) / 1000))
    return np.expm1(lengths / max(count, 1)), np.expm1(gaps / max(count - new, 1)), 10 * new / max(count, 1)


@compiled
def _of_request(
    taken: Visible, related: Affinities, seeds: np.ndarray, times: np.ndarray, time: int, newest: int
) -> np.ndarray:
    values, log, known = np.zeros(SIZE - OF_ITEM, np.float64), taken.log, 0
    values[0] = max(time - newest, 0) / 1000
    values[1] = (newest - log.times[max(taken.end - WINDOWS[3], taken.first)]) / 1000
    values[2], values[3] = len(seeds), max(newest - times[0], 0) / 1000 if len(seeds) else 0
    for age in range(min(len(seeds), SEEDS)):
        own = positions_of(log.by_item, seeds[age], taken.first, taken.end)
        if len(own):
            known += 1
            values[4] += np.log1p(len(own))
            values[5] += np.log1p(max(times[age] - log.times[own[0]], 0) / 1000)
    values[4], values[5] = np.expm1(values[4] / max(known, 1)), np.expm1(values[5] / max(known, 1))
    for row in range(len(related.scores)):
        values[6] = max(values[6], related.scores[row, COVISITS])
        values[7] = max(values[7], related.scores[row, COVISITS_LATELY])
        values[8] = max(values[8], related.scores[row, SIMILAR_USERS])
    return values
