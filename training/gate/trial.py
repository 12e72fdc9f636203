"""A challenger's trial: load the versions, score the rows and apply the rules."""

from collections.abc import Callable
from functools import cached_property
from typing import TYPE_CHECKING

from dinflow.core.errors import DinflowError
from dinflow.core.registry import Registry, Version
from dinflow.training.gate.bootstrap import Floats
from dinflow.training.gate.rules import Verdict, check_alone, compare, enough_to_compare
from dinflow.training.gate.scoring import UnusableModel, score

if TYPE_CHECKING:
    from dinflow.training.data.gate_rows import GateRows


class Trial:
    """Reads and scores nothing until a verdict is asked for, and then only once."""

    def __init__(self, registry: Registry, challenger: Version, read_rows: Callable[[], "GateRows"]) -> None:
        self._registry = registry
        self._challenger = challenger
        self._read_rows = read_rows

    def against(self, champion: Version | None) -> Verdict:
        """Raises UnusableModel if the challenger cannot be scored."""
        rows = self._rows
        alone = check_alone(rows.labels, rows.users, self._scores, rows.popularity)
        if not alone.passed:
            return alone
        versus = Verdict(True, "there is no champion to compare with") if champion is None else self._versus(champion)
        return Verdict(versus.passed, f"{alone.reason}; {versus.reason}", alone.evidence | versus.evidence)

    def _versus(self, champion: Version) -> Verdict:
        rows = self._rows
        unseen = rows.times >= champion.gate_from
        labels = rows.labels[unseen]
        if not enough_to_compare(labels):
            reason = (
                f"the {len(labels):,} rows that the champion has not seen are too few to compare, and it is fresher"
            )
            return Verdict(True, reason, {"compared_rows": len(labels)})
        try:
            champion_scores = score(self._registry.uri(champion), rows.requests)
        except UnusableModel as error:
            # Perhaps only the artifact store is down, which is no ground for replacing a champion.
            raise DinflowError(
                f"Cannot compare with the champion, {champion}: {error}. Mend that and run again, "
                f"or replace it without a comparison: dinflow promote {self._challenger.version}"
            ) from error
        margins = self._registry.settings.gate
        return compare(labels, rows.users[unseen], self._scores[unseen], champion_scores[unseen], margins)

    @cached_property
    def _rows(self) -> "GateRows":
        return self._read_rows()

    @cached_property
    def _scores(self) -> Floats:
        return score(self._registry.uri(self._challenger), self._rows.requests)
