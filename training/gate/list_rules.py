"""The gate's rules for lists: above chance, not below the strongest simple rule, and no worse than the champion."""

from functools import cached_property

import numpy as np
import pandas as pd

from dinflow.settings.learning import GateSettings
from dinflow.signals.retrieval import SOURCES
from dinflow.signals.rules import TOP, simple_rules
from dinflow.training.data.gate_lists import GateLists
from dinflow.training.gate.bootstrap import Bootstrap, Floats, Resampled
from dinflow.training.gate.rules import CLEARLY, Verdict, enough_to_compare, judge_comparison
from dinflow.training.gate.score_checks import Metric
from dinflow.training.metrics import best_first


class ListJudge:
    """Measures scores, one for each candidate, on those of the gate's lists that `kept` marks."""

    def __init__(self, lists: GateLists, kept: np.ndarray | None = None) -> None:
        self.lists, self.measure = lists, lists.measure
        self._kept = np.ones(len(lists.times), bool) if kept is None else kept
        self._rows = self._kept[lists.owners]
        self.labels, self._owners = lists.labels[self._rows], (np.cumsum(self._kept) - 1)[lists.owners[self._rows]]
        self._users = pd.factorize(lists.users[self._kept], sort=True)[0]

    def resampled(self, scores: Floats) -> Resampled:
        if self.measure.pooled:
            return self._bootstrap.auc(scores[self._rows])
        values = self.measure.by_list(self.labels, scores[self._rows], self._owners)
        return self._bootstrap.mean(values[defined := ~np.isnan(values)], defined)

    @cached_property
    def rules(self) -> dict[str, Floats]:
        """Each simple rule's scores, the strongest first."""
        scores = {name: rule(self.lists.values) for name, rule in simple_rules(self.measure.retrieved).items()}
        return dict(sorted(scores.items(), key=lambda each: -self.value(each[1])))

    def figures(self, scores: Floats) -> dict[str, float]:
        """The measure and, of retrieved lists, what the top ten hold."""
        figures = {self.measure.key: self.value(scores)}
        if not self.measure.retrieved:
            return figures
        order, ranks = best_first(scores[self._rows], self._owners)
        shown, lists = order[ranks < TOP], int(self._kept.sum())
        items = self.lists.requests["candidates"].explode().to_numpy()[self._rows]
        counts = pd.Series(items[shown]).value_counts().to_numpy()
        shared = (counts * (counts - 1)).sum() / max(len(shown) * (lists - 1), 1)
        coverage = len(counts) / self.lists.items
        return figures | {"hit_rate": self.labels[shown].sum() / lists, "coverage": coverage, "difference": 1 - shared}

    def recalls(self) -> dict[str, float]:
        """How often the taken item was among the candidates, and how often each source gave it."""
        if not self.measure.retrieved:
            return {}
        bits = self.lists.sources[self._kept]
        by_source = {f"recall_{name}": float((bits >> n & 1).mean()) for n, name in enumerate(SOURCES)}
        return {"recall": float(self.labels.sum() / len(bits))} | by_source

    def check_alone(self, scores: Floats) -> Verdict:
        (rule, of_rule), name = next(iter(self.rules.items())), self.measure.name
        own, floor = self.resampled(scores), self.resampled(of_rule)
        # Scores that are all equal give an AUC of exactly 0.5, and a random order.
        chance = self.resampled(np.zeros(len(scores)))
        evidence = {"lists": len(self._users), **self.figures(scores), **self.recalls()}
        evidence |= {f"rule_{key}": value for key, value in self.figures(of_rule).items()}
        if (own - chance).estimate().interval(CLEARLY)[0] <= 0:
            basis = f"{chance.value:.4f} (lists: {len(self._users):,}, users: {own.users:,})"
            return Verdict(False, f"its {name} of {own.value:.4f} is not clearly above chance's {basis}", evidence)
        if (own - floor).estimate().interval(CLEARLY)[1] < 0:
            reason = f"its {name} of {own.value:.4f} is clearly below the {floor.value:.4f} of the rule {rule}"
            return Verdict(False, reason, evidence)
        return Verdict(True, f"its {name} is {own.value:.4f} (the rule {rule}: {floor.value:.4f})", evidence)

    def compare(self, challenger: Floats, champion: Floats, margins: GateSettings, fresher: bool) -> Verdict | None:
        """None if the lists are too few."""
        if not enough_to_compare(self.labels):
            return None
        metric = Metric(*self.measure, 1, margins.auc_margin if self.measure.pooled else margins.ranking_margin)
        change = (self.resampled(challenger) - self.resampled(champion)).estimate()
        return judge_comparison({metric: change}, len(self._users), fresher, "lists")

    def value(self, scores: Floats) -> float:
        return self.measure.of(self.labels, scores[self._rows], self._owners)

    @cached_property
    def _bootstrap(self) -> Bootstrap:
        if self.measure.pooled:
            return Bootstrap(self.labels, self._users[self._owners])
        return Bootstrap(np.zeros(len(self._users)), self._users)
