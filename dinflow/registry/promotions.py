"""Who is champion, and the record of how that came about.

MLflow's aliases have neither history nor compare-and-set. So every move is made under a lock, and
written down as a tag of the registered model, where the MLflow UI shows it too.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, date, datetime
from typing import Literal

from pydantic import BaseModel

from dinflow.core.errors import InputError
from dinflow.lake.locks import lock
from dinflow.registry.versions import CHALLENGER, CHAMPION, Policy, Registry, Version, command

RECORD_PREFIX = "record."
PAUSE_TAG = "automatic_promotion"

Outcome = Literal["promoted", "refused", "held", "skipped"]
Action = Literal[Outcome, "rolled back", "moved", "resumed"]
Actor = Literal["gate", "command", "mlflow"]


class Record(BaseModel, frozen=True):
    """A decision or a move, and the state it left."""

    number: int
    time: datetime
    action: Action
    by: Actor
    version: int | None
    """The version it is about."""
    reason: str
    previous_champion: int | None
    champion: int | None
    champion_day: date | None
    champion_until: int = 0
    paused: bool
    evidence: dict[str, float] = {}
    terms: str | None = None
    """A fingerprint of the margins that a verdict on the scores was reached with."""

    def told(self, started: datetime) -> str:
        """The reason, marked as old if the record is from before the command started."""
        earlier = self.time < started.replace(microsecond=0)
        return f"Decided earlier, in record {self.number}: {self.reason}" if earlier else self.reason


class Promotions:
    """The aliases and their record, valid while `promotions` holds the lock."""

    def __init__(self, registry: Registry) -> None:
        self._registry = registry
        tags = registry.client.get_registered_model(registry.name).tags
        records = (Record.model_validate_json(text) for key, text in tags.items() if key.startswith(RECORD_PREFIX))
        self.records = sorted(records, key=lambda record: record.number)
        self.champion = registry.alias(CHAMPION)
        self._notice_outside_move()

    @property
    def paused(self) -> bool:
        return bool(self.records) and self.records[-1].paused

    def decide(
        self, challenger: Version, outcome: Outcome, reason: str, evidence: dict[str, float], terms: str | None
    ) -> Record:
        """Carry out a decision of the gate."""
        registry = self._registry
        standing = registry.alias(CHALLENGER)
        if outcome != "skipped" and (standing is None or standing.age_order <= challenger.age_order):
            registry.client.set_registered_model_alias(registry.name, CHALLENGER, str(challenger.version))
        if outcome == "promoted":
            self._set_champion(challenger)
        registry.client.set_model_version_tag(registry.name, str(challenger.version), "gate", reason)
        return self._write(outcome, "gate", challenger, reason, self.paused, evidence, terms)

    def promote(self, number: int, note: str = "") -> Record | None:
        """Make a version the champion. None if it already is."""
        versions = {version.version: version for version in self._registry.versions()}
        if number not in versions:
            raise InputError(f"{self._registry.name} has no version {number}. `dinflow status` lists the versions.")
        if self.champion and self.champion.version == number:
            return None
        self._set_champion(versions[number])
        return self._write_move("promoted", "command", f"Promoted {self.champion} by hand.", note)

    def rollback(self, note: str = "") -> Record:
        """Undo the latest move of the champion that is not undone yet."""
        if (target := self.rollback_target()) is None:
            raise InputError(
                f"{self._registry.name} has no earlier champion to go back to. "
                f"Choose a version from `dinflow status` and run `{command('promote VERSION', self._registry.policy)}`."
            )
        self._set_champion(target)
        return self._write_move("rolled back", "command", f"Rolled back to {self.champion}.", note)

    def rollback_target(self) -> Version | None:
        others = {version.version: version for version in self._registry.versions()}
        others.pop(self.champion.version if self.champion else 0, None)
        return next((others[number] for number in reversed(champion_history(self.records)) if number in others), None)

    def resume(self, note: str = "") -> Record | None:
        """End the pause. None if there is none."""
        if not self.paused:
            return None
        return self._write("resumed", "command", self.champion, _noted("Resumed automatic promotion.", note), False)

    def _notice_outside_move(self) -> None:
        recorded = self.records[-1].champion if self.records else None
        if self.champion is None and recorded is not None:
            self._write_move("moved", "mlflow", f"@champion was taken off version {recorded} in MLflow.")
        elif self.champion is not None and self.champion.version != recorded:
            self._write_move("moved", "mlflow", f"@champion was set to {self.champion} in MLflow.")

    def _set_champion(self, version: Version) -> None:
        version.require_known_format()
        # The alias moves before its record is written: after a crash between the two, the move is still noticed.
        self._registry.client.set_registered_model_alias(self._registry.name, CHAMPION, str(version.version))
        self.champion = version

    def _write_move(self, action: Action, by: Actor, reason: str, note: str = "") -> Record:
        """Record a person's move. One that goes back pauses: tomorrow's model would learn the same bad data."""
        last = next((record for record in reversed(self.records) if record.champion is not None), None)
        now = self.champion and (*self.champion.age_order, self.champion.version)
        back = bool(now and last and now < _age(last))
        reason = _noted(f"{reason} {pause_notice(self._registry.policy)}" if back else reason, note)
        return self._write(action, by, self.champion, reason, self.paused or back)

    def _write(
        self,
        action: Action,
        by: Actor,
        version: Version | None,
        reason: str,
        paused: bool,
        evidence: dict[str, float] | None = None,
        terms: str | None = None,
    ) -> Record:
        last = self.records[-1] if self.records else None
        record = Record(
            number=last.number + 1 if last else 1,
            time=datetime.now(UTC).replace(microsecond=0),
            action=action,
            by=by,
            version=version.version if version else None,
            reason=reason,
            previous_champion=last.champion if last else None,
            champion=self.champion.version if self.champion else None,
            champion_day=self.champion.day if self.champion else None,
            champion_until=self.champion.until if self.champion else 0,
            paused=paused,
            evidence=evidence or {},
            terms=terms,
        )
        client, name = self._registry.client, self._registry.name
        client.set_registered_model_tag(name, f"{RECORD_PREFIX}{record.number:06}", record.model_dump_json())
        if paused != self.paused:
            state = f"paused until `{command('resume', self._registry.policy)}`" if paused else "on"
            client.set_registered_model_tag(name, PAUSE_TAG, state)
        self.records.append(record)
        return record


@contextmanager
def promotions(registry: Registry) -> Iterator[Promotions]:
    """Take the lock, and first record any move that was made in MLflow itself."""
    with lock(registry.settings, "promotions"):
        yield Promotions(registry)


def pause_notice(policy: Policy) -> str:
    return f"Automatic promotion is paused until `{command('resume', policy)}`."


def champion_history(records: list[Record]) -> list[int]:
    """The champions in order, without those that were rolled back, so that each rollback goes further."""
    champions: list[int] = []
    for record in records:
        if record.champion is None or record.champion == record.previous_champion:
            continue
        if record.action == "rolled back":
            while champions and champions.pop() != record.champion:
                pass
        champions.append(record.champion)
    return champions


def withdrawn(versions: list[Version], records: list[Record]) -> set[int]:
    """The champions that a person went back from and has not restored, and all that started warm from them."""
    numbers: set[int] = set()
    last = None
    for record in (record for record in records if record.champion is not None):
        if last and record.champion != last.champion and (record.action == "rolled back" or _age(record) < _age(last)):
            numbers.add(last.champion or 0)
        numbers.discard(record.champion or 0)
        last = record
    crowned = {record.champion for record in records if record.by != "gate" and record.champion == record.version}
    for version in versions:
        if version.parent in numbers and version.version not in crowned:
            numbers.add(version.version)
    return numbers


def _age(record: Record) -> tuple[date, int, int]:
    """A sort key for a record's champion. By day first, because a backfill gives high numbers to old days."""
    return record.champion_day or date.min, record.champion_until, record.champion or 0


def _noted(reason: str, note: str) -> str:
    return f"{reason} Note: {note}" if note else reason
