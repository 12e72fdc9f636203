"""Simple rules that rank by one signal. A model must not be worse, and with no champion the strongest answers."""

from collections.abc import Callable
from functools import partial

import numpy as np

from dinflow.signals.compiled import positions_of
from dinflow.signals.event_log import NOBODY
from dinflow.signals.state import NO_HASHES, Moment, Signals
from dinflow.signals.top_k import top_k
from dinflow.signals.values import NAMES, WINDOWS

type Rule = Callable[[np.ndarray], np.ndarray]
TOP, CANDIDATES, HISTORY = 10, 250, 50
TRIED_ON = 1_000  # of the newest positives


def column(values: np.ndarray, name: str) -> np.ndarray:
    return values[:, NAMES.index(name)].astype(np.float64)


def _by(name: str, scale: float, values: np.ndarray) -> np.ndarray:
    """Ties go to the item that is more popular now."""
    return np.asarray(scale * column(values, name) + 1e-3 * column(values, "share"))


# The first of each is the answer when there are too few events to tell.
OF_POSITIVES: dict[str, Rule] = {
    **{f"popular_{window}": partial(_by, f"taken_{window}", 1) for window in (1_600, 100, 400, 6_400, 25_600)},
    "covisits": partial(_by, "covisits_lately", 1),
}
OF_IMPRESSIONS: dict[str, Rule] = {
    **{f"click_rate_{window}": partial(_by, f"rate_{window}", 0.01) for window in WINDOWS[:1:-1]},
    "newest": lambda values: 1 / (1 + column(values, "age_seconds")),
}
RULES = OF_POSITIVES | OF_IMPRESSIONS


def simple_rules(sampled: bool) -> dict[str, Rule]:
    return OF_POSITIVES if sampled else OF_IMPRESSIONS


def most_popular(signals: Signals, count: int) -> list[str]:
    """The items with the largest share of the recent positives, whoever asks."""
    ids, values = signals.at("", [], [], 0).retrieved(count, NO_HASHES, count)
    return [ids[place] for place in top_k(column(values, "share"), count)]


def strongest_rule(signals: Signals, sampled: bool, lag: int = 0) -> str:
    """The rule that would have done best on the newest events, with signals that were `lag` milliseconds old."""
    merits = _ndcgs(signals, lag) if sampled else _aucs(signals, lag)
    return max(merits, key=merits.__getitem__)


def _ndcgs(signals: Signals, lag: int) -> dict[str, float]:
    log, totals = signals.taken.arrays, dict.fromkeys(OF_POSITIVES, 0.0)
    for time, item, user in zip(*(each[-TRIED_ON:].tolist() for each in log[:3]), strict=True):
        end = signals.taken.position(time - lag) * (user != NOBODY)
        own = positions_of(log.by_user, user, 0, end)[-HISTORY:]
        moment = Moment(signals, user, log.items[own], log.times[own], time, time - lag)
        items, _ = moment.retrieve(CANDIDATES, np.unique(signals.items.hashes[log.items[own]]))
        if item in items:
            values = moment.values(items)
            for name, rule in OF_POSITIVES.items():
                rank = np.count_nonzero((scores := rule(values)) >= scores[items == item])
                totals[name] += (rank <= TOP) / np.log2(1 + rank)
    return totals


def _aucs(signals: Signals, lag: int) -> dict[str, float]:
    no_seeds, no_times, kinds = np.zeros(0, np.int32), np.zeros(0, np.int64), []
    since = int(signals.taken.events.times[-TRIED_ON:].min(initial=np.iinfo(np.int64).max))
    for log in (signals.taken, signals.passed):
        newest = log.events.take(slice(log.position(since), None))
        tried = newest.take(slice(None, None, 1 + len(newest.times) // TRIED_ON))
        moments = (Moment(signals, NOBODY, no_seeds, no_times, time, time - lag) for time in tried.times.tolist())
        kinds.append([moment.values(tried.items[[n]]) for n, moment in enumerate(moments)])
    if not all(kinds):
        return dict.fromkeys(OF_IMPRESSIONS, 0.0)
    taken, passed = map(np.concatenate, kinds)
    return {name: float(np.sign(rule(taken)[:, None] - rule(passed)).mean()) for name, rule in OF_IMPRESSIONS.items()}
