"""A challenger's trial: load the versions, score the rows and apply the rules."""

from collections.abc import Callable
from functools import cached_property
from typing import TYPE_CHECKING

from dinflow.core.errors import DinflowError
from dinflow.registry.versions import EXTERNAL, Registry, Version, command
from dinflow.signals.top_k import SIGNALS, with_popularity
from dinflow.training.data.gate_lists import GateLists
from dinflow.training.gate.bootstrap import Floats
from dinflow.training.gate.list_rules import ListJudge
from dinflow.training.gate.rules import Verdict, check_alone, compare, enough_to_compare, has_both_classes
from dinflow.training.gate.score_checks import score_checks_of
from dinflow.training.gate.scoring import Scorer, UnusableModel

if TYPE_CHECKING:
    from dinflow.training.data.gate_rows import GateRows


class GateComparison:
    """Scores a challenger and a champion on the gate's rows, each only when asked and only once."""

    def __init__(
        self,
        registry: Registry,
        challenger: Version,
        read_rows: Callable[[], GateRows],
        read_lists: Callable[[], GateLists | None],
    ) -> None:
        self.registry = registry
        self.challenger = challenger
        self._read_rows, self._checks = read_rows, score_checks_of(registry.settings, registry.policy)
        self._scorers: dict[int, Scorer] = {}
        self._scores: dict[int, Floats] = {}
        self._list_scores: dict[int, Floats] = {}
        self._read_lists = read_lists

    def against(self, champion: Version | None, usual_auc: float = 1) -> Verdict:
        """Judge the challenger, alone and against the champion. Raises UnusableModel."""
        judge, rows = self.list_judge, self.rows
        # Where lists can be judged, a pooled AUC that is low says little of them.
        floors = judge is None or judge.measure.pooled
        verdict = check_alone(rows.labels, rows.users, self.scores(self.challenger), rows.popularity, usual_auc, floors)
        verdict = verdict.then(lambda: judge.check_alone(self.list_scores(self.challenger)) if judge else None)
        if champion is None:
            return verdict.then(lambda: Verdict(True, "there is no champion to compare with"))
        # A version that was registered by hand has no gate rows, whatever its day.
        fresher = self.challenger.age_order > champion.age_order or champion.model == EXTERNAL
        return verdict.then(lambda: self._versus(champion, fresher)).then(lambda: self._versus_lists(champion, fresher))

    def _versus_lists(self, champion: Version, fresher: bool) -> Verdict | None:
        if self.list_judge is None or not (unseen := self.list_judge.lists.times >= champion.gate_from).any():
            return None
        of_champion = self._of_champion(champion, self.list_scores)
        judge, margins = ListJudge(self.list_judge.lists, unseen), self.registry.settings.gate
        return judge.compare(self.list_scores(self.challenger), of_champion, margins, fresher)

    def _versus(self, champion: Version, fresher: bool) -> Verdict:
        rows = self.rows
        labels = rows.labels[unseen := rows.times >= champion.gate_from]
        if not (enough_to_compare(labels) if fresher else has_both_classes(labels)):
            reason = (
                f"the {len(labels):,} rows that the champion has not seen are too few to compare, and it is fresher"
            )
            return Verdict(True, reason, {"compared_rows": len(labels)})
        of_champion = self._of_champion(champion, self.scores)
        columns = rows.labels, rows.users, rows.request_numbers, self.scores(self.challenger), of_champion
        labels, users, requests, new, old = (column[unseen] for column in columns)
        # Against sampled negatives the level of the bare scores is arbitrary, and lists with signals do not use it.
        by_lists = (
            self.list_judge and self.list_judge.measure.retrieved and self.scorer(self.challenger).takes_signals()
        )
        checks = score_checks_of(self.registry.settings, self.registry.policy, calibrated=not by_lists)
        return compare(labels, users, requests, new, old, checks, fresher)

    def _of_champion(self, champion: Version, score: Callable[[Version], Floats]) -> Floats:
        try:
            return score(champion)
        except UnusableModel as error:
            promote = command(f"promote {self.challenger.version}", self.registry.policy)
            # Perhaps only the artifact store is down, which is no ground for replacing a champion.
            raise DinflowError(
                f"Cannot compare with the champion, {champion}: {error}. Mend that and run again, "
                f"or replace it without a comparison: {promote}"
            ) from error

    @cached_property
    def list_judge(self) -> ListJudge | None:
        lists = self._read_lists()
        return ListJudge(lists) if lists else None

    @cached_property
    def rows(self) -> GateRows:
        return self._read_rows()

    def scorer(self, version: Version) -> Scorer:
        return self._scorers.setdefault(version.version, Scorer(self.registry.uri(version), self._checks))

    def scores(self, version: Version) -> Floats:
        """Score all of the gate's rows with a version. Raises UnusableModel."""
        if version.version not in self._scores:
            self._scores[version.version] = self.scorer(version).scores(self.rows.requests)
        return self._scores[version.version]

    def list_scores(self, version: Version) -> Floats:
        """Score the gate's lists as the service would with a version. Raises UnusableModel."""
        assert self.list_judge is not None
        if version.version not in self._list_scores:
            scorer, lists = self.scorer(version), self.list_judge.lists
            scores = scorer.scores(lists.requests if scorer.takes_signals() else lists.requests.drop(columns=SIGNALS))
            if lists.measure.retrieved and not scorer.takes_signals():
                scores = with_popularity(scores, lists.values, q_values=self.registry.policy == "drn")
            self._list_scores[version.version] = scores
        return self._list_scores[version.version]
