"""Keep the champion and the view of the lake current. Whatever fails, the last that worked goes on serving."""

import gc
import logging
import time
from threading import Event, Lock

from dinflow.core.days import HOUR_MS, now_ms
from dinflow.core.errors import DinflowError
from dinflow.lake.storage import Lake
from dinflow.registry.staleness import Age, age_of
from dinflow.registry.versions import CHAMPION, Registry, Version
from dinflow.service.feedback_log import FeedbackLog
from dinflow.service.forgotten_users import ForgottenUsers
from dinflow.service.lake_view import edition_of
from dinflow.service.live import LiveState
from dinflow.service.loaded_model import LoadedDrn, LoadedRanker
from dinflow.signals.state import NO_HASHES
from dinflow.training.gate.scoring import brief

POLL_SECONDS, LOG_POLL_SECONDS = 2, 1
RETRY_SECONDS = 60  # before a version that would not load is tried again

log = logging.getLogger(__name__)


class Follower:
    """Holds the current model and live state. A request reads each once, so a swap never splits it."""

    def __init__(self, registry: Registry) -> None:
        self.registry, self._store = registry, Lake.of(registry.settings)
        self._load = LoadedDrn if registry.policy == "drn" else LoadedRanker
        champion = registry.champion() if registry.policy == "drn" else registry.alias(CHAMPION)
        self.log, self._swapping = FeedbackLog(registry.settings.feedback_folder), Lock()
        self._manifest = self._store.manifest()
        self.live = LiveState(registry.settings, self._manifest)
        self.forgotten = ForgottenUsers(registry.settings, lambda is_forgotten: self.live.recent.forget(is_forgotten))
        try:
            self.model = self._load(registry, champion) if champion else None
        except Exception as error:
            raise DinflowError(_unusable(champion, error)) from error
        self._faults: list[str] = []
        self._failed: tuple[int, float, str] = (0, 0, "")
        # Loads the compiled signals now, and not in the first request.
        self.live.candidates("", [], now_ms(), None, 1, NO_HASHES)

    @property
    def serving(self) -> str:
        return str(self.model.version) if self.model else f"the rule {self.live.rule()}"

    @property
    def age(self) -> Age | None:
        return age_of(self.model.version, self._manifest, self.registry.settings) if self.model else None

    @property
    def problems(self) -> list[str]:
        of_model = age.problem if (age := self.age) else f"There is no champion, so {self.serving} answers."
        return [*self._faults, *filter(None, [of_model])]

    def catch_up(self) -> None:
        """Take in what this service has just logged."""
        with self._swapping:
            self.live.catch_up(self.log.own_files())

    def follow(self, stop: Event) -> None:
        told: set[str] = set()
        while not stop.wait(POLL_SECONDS):
            self._faults = [fault for check in (self._follow_alias, self._follow_lake) if (fault := check())]
            problems = set(self.problems)
            for problem in problems - told:
                log.warning(problem)
            told = problems

    def follow_logs(self, stop: Event) -> None:
        """Take in what other services log. Apart from `follow`, which may be loading a model for a minute."""
        while not stop.wait(LOG_POLL_SECONDS):
            try:
                self.live.catch_up(self.log.files(now_ms() - HOUR_MS))
            except OSError as error:
                log.warning("Cannot read the other services' logs (%s).", brief(error))

    def _follow_alias(self) -> str | None:
        # A store and a model can each raise anything.
        try:
            champion = self.registry.champion() if self.model else self.registry.alias(CHAMPION)
        except Exception as error:
            return f"Cannot read @champion from the registry ({brief(error)}). Still serving {self.serving}."
        if champion is None or (self.model and champion.version == self.model.version.version):
            return None
        number, since, problem = self._failed
        if number == champion.version and time.monotonic() < since + RETRY_SECONDS:
            return problem
        try:
            self.model = self._load(self.registry, champion)
        except Exception as error:
            problem = f"{_unusable(champion, error)} Still serving {self.serving}."
            self._failed = champion.version, time.monotonic(), problem
            return problem
        # A model is full of cycles, and would otherwise stay in memory for days.
        gc.collect()
        log.info("Now serving %s.", champion)
        return None

    def _follow_lake(self) -> str | None:
        try:
            self.forgotten.refresh()
            self._manifest = self._store.manifest()
            if edition_of(self._manifest) != self.live.lake.edition:
                live = LiveState(self.registry.settings, self._manifest)
                if not self.model:
                    live.rule()  # takes seconds, which no request should wait
                # Or what was acknowledged while it loaded would be missing for a moment.
                with self._swapping:
                    live.catch_up(self.log.own_files())
                    self.live = live
        except Exception as error:
            return f"Cannot read the lake ({brief(error)}). Histories and candidates are those read before."
        return None


def _unusable(champion: Version | None, error: Exception) -> str:
    return f"The champion, {champion}, does not load and score ({brief(error)})."
