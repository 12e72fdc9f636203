"""A challenger's trial: load the versions, score the rows and apply the rules."""

from collections.abc import Callable
from functools import cached_property
from typing import TYPE_CHECKING

from dinflow.core.errors import DinflowError
from dinflow.registry.versions import EXTERNAL, Registry, Version, command
from dinflow.training.gate.bootstrap import Floats
from dinflow.training.gate.rules import Verdict, check_alone, compare, enough_to_compare, has_both_classes
from dinflow.training.gate.score_checks import score_checks_of
from dinflow.training.gate.scoring import Scorer, UnusableModel

if TYPE_CHECKING:
    from dinflow.training.data.gate_rows import GateRows


class GateComparison:
    """Scores a challenger and a champion on the gate's rows, each only when asked and only once."""

    def __init__(self, registry: Registry, challenger: Version, read_rows: Callable[[], GateRows]) -> None:
        self.registry = registry
        self.challenger = challenger
        self._read_rows, self._checks = read_rows, score_checks_of(registry.settings, registry.policy)
        self._scorers: dict[int, Scorer] = {}
        self._scores: dict[int, Floats] = {}

    def against(self, champion: Version | None, usual_auc: float = 1) -> Verdict:
        """Judge the challenger, alone and against the champion. Raises UnusableModel."""
        rows = self.rows
        alone = check_alone(rows.labels, rows.users, self.scores(self.challenger), rows.popularity, usual_auc)
        if not alone.passed:
            return alone
        versus = Verdict(True, "there is no champion to compare with") if champion is None else self._versus(champion)
        return Verdict(versus.passed, f"{alone.reason}; {versus.reason}", alone.evidence | versus.evidence)

    def _versus(self, champion: Version) -> Verdict:
        rows = self.rows
        unseen = rows.times >= champion.gate_from
        labels, fresher = rows.labels[unseen], self.challenger.age_order > champion.age_order
        # A version that was registered by hand has no gate rows, whatever its day.
        fresher |= champion.model == EXTERNAL
        if not (enough_to_compare(labels) if fresher else has_both_classes(labels)):
            reason = (
                f"the {len(labels):,} rows that the champion has not seen are too few to compare, and it is fresher"
            )
            return Verdict(True, reason, {"compared_rows": len(labels)})
        try:
            champion_scores = self.scores(champion)
        except UnusableModel as error:
            promote = command(f"promote {self.challenger.version}", self.registry.policy)
            # Perhaps only the artifact store is down, which is no ground for replacing a champion.
            raise DinflowError(
                f"Cannot compare with the champion, {champion}: {error}. Mend that and run again, "
                f"or replace it without a comparison: {promote}"
            ) from error
        columns = rows.labels, rows.users, rows.request_numbers, self.scores(self.challenger), champion_scores
        labels, users, requests, new, old = (column[unseen] for column in columns)
        return compare(labels, users, requests, new, old, self._checks, fresher)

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
