"""Decide on a challenger, once, and move the aliases."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING

from dinflow.core.fingerprint import fingerprint
from dinflow.registry.promotions import (
    Outcome,
    Promotions,
    Record,
    champion_history,
    pause_notice,
    promotions,
    withdrawn,
)
from dinflow.registry.versions import Policy, Registry, Version, command
from dinflow.training.gate.comparison import GateComparison
from dinflow.training.gate.rules import Verdict
from dinflow.training.gate.scoring import UnusableModel

if TYPE_CHECKING:
    from dinflow.training.data.gate_lists import GateLists
    from dinflow.training.data.gate_rows import GateRows

RECENT_CHAMPIONS = 7

Decision = Record
"""The gate's entry in the record of promotions."""


@dataclass(frozen=True)
class Judgement:
    """A decision that was reached just now, with the rows and the loaded models behind it."""

    decision: Decision
    comparison: GateComparison
    champion: Version | None
    """The one that stood before the decision."""


def decide(
    registry: Registry,
    challenger: Version,
    read_rows: Callable[[], GateRows],
    on_judgement: Callable[[Judgement], None] = lambda _: None,
    read_lists: Callable[[], GateLists | None] = lambda: None,
) -> Decision:
    """Judge the challenger and move the aliases. Only a new verdict is passed to `on_judgement`."""
    comparison = GateComparison(registry, challenger, read_rows, read_lists)
    verdicts: dict[int | None, tuple[Verdict, str | None]] = {}
    while True:
        with promotions(registry) as state:
            if standing := _standing_decision(state, challenger, registry):
                return standing
            champion = state.champion
            versions = registry.versions()
            if reason := _reason_to_skip(challenger, champion, withdrawn(versions, state.records)):
                return state.decide(challenger, "skipped", reason, {}, None)
            opponent = champion.version if champion else None
            if opponent in verdicts:
                verdict, terms = verdicts[opponent]
                outcome, reason = _conclude(challenger, verdict, _hold(state, registry), registry.policy)
                decision = state.decide(challenger, outcome, reason, verdict.evidence, terms)
                break
        accepted = challenger.day in registry.settings.quality.accept
        usual = 1 if accepted else usual_auc(challenger, versions, state.records)
        # Scoring is slow, and a rollback must not wait for it. So it happens outside the lock,
        # and counts only if the champion is still the same afterwards.
        try:
            verdicts[opponent] = comparison.against(champion, usual), _terms(registry)
        except UnusableModel as error:
            # With no terms the refusal does not stand, so a rerun tries to load it again.
            verdicts[opponent] = Verdict(False, str(error)), None
    on_judgement(Judgement(decision, comparison, champion))
    return decision


def usual_auc(challenger: Version, versions: list[Version], records: list[Record]) -> float:
    """The best of the last champions that came of the challenger's settings, or 1 if there is none."""
    # The day's champion may be another model than the challenger.
    same_data = {
        each.data_fingerprint
        for each in versions
        if each.recipe and each.recipe == challenger.recipe and each.sample_settings in ("", challenger.sample_settings)
    }
    by_number, undone = {each.version: each for each in versions}, withdrawn(versions, records)
    champions = [by_number[number] for number in champion_history(records) if number in by_number.keys() - undone]
    alike = [each for each in champions[-RECENT_CHAMPIONS:] if each.data_fingerprint in same_data]
    return max((each.auc for each in alike), default=1)


def _standing_decision(state: Promotions, challenger: Version, registry: Registry) -> Decision | None:
    """The gate's earlier decision on this version, unless its grounds are gone."""
    earlier = [record for record in state.records if record.by == "gate" and record.version == challenger.version]
    if not earlier:
        return None
    last = earlier[-1]
    # A rerun never brings back a version that a person has since replaced.
    if last.action == "skipped" or any(record.champion == challenger.version for record in state.records):
        return last
    released = last.action == "held" and _hold(state, registry) is None
    released |= "usual_auc" in last.evidence and challenger.day in registry.settings.quality.accept
    return None if released or last.terms != _terms(registry) else last


def _terms(registry: Registry) -> str:
    """A fingerprint of the margins that apply to this policy."""
    margins = registry.settings.gate
    # Left out at its default, so that the verdicts from before rankers had this margin still stand.
    unused = {"ranking_margin"} - margins.model_dump(exclude_defaults=True).keys()
    return fingerprint(margins.model_dump(exclude={"log_loss_margin"} if registry.policy == "drn" else unused))


def _reason_to_skip(challenger: Version, champion: Version | None, undone: set[int]) -> str | None:
    if champion and champion.version == challenger.version:
        return f"Skipped {challenger}: it is the champion already."
    if challenger.version in undone:
        return f"Skipped {challenger}: it was rolled back, or started warm from a version that was."
    if champion and challenger.age_order < champion.age_order:
        part = "day" if challenger.day < champion.day else "hour"
        return f"Skipped {challenger}: its {part} is older than that of the champion, {champion}."
    return None


def _hold(state: Promotions, registry: Registry) -> str | None:
    """Why a challenger that passes may not be promoted, if it may not."""
    if registry.settings.promotion == "manual":
        return "Promotion is manual."
    return pause_notice(registry.policy) if state.paused else None


def _conclude(challenger: Version, verdict: Verdict, hold: str | None, policy: Policy) -> tuple[Outcome, str]:
    if not verdict.passed:
        return "refused", f"Refused {challenger}: {verdict.reason}."
    if hold:
        advice = f"`{command(f'promote {challenger.version}', policy)}` makes it the champion."
        return "held", f"Held {challenger}, which passes: {verdict.reason}. {hold} {advice}"
    return "promoted", f"Promoted {challenger}: {verdict.reason}."
