"""Keep the champion and the view of the lake current. Whatever fails, the last that worked goes on serving."""

import gc
import logging
import time
from threading import Event

from dinflow.core.errors import DinflowError
from dinflow.lake.storage import Lake
from dinflow.registry.staleness import Age, age_of
from dinflow.registry.versions import Registry, Version
from dinflow.service.forgotten_users import ForgottenUsers
from dinflow.service.lake_view import LakeView, edition_of
from dinflow.service.loaded_model import LoadedDrn, LoadedRanker
from dinflow.service.recent import RecentBehaviours
from dinflow.training.gate.scoring import brief

POLL_SECONDS = 2
RETRY_SECONDS = 60  # before a version that would not load is tried again

log = logging.getLogger(__name__)


class Follower:
    """Holds the current model and lake view. A request reads each once, so a swap never splits it."""

    def __init__(self, registry: Registry) -> None:
        self.registry, self._store = registry, Lake.of(registry.settings)
        self._load = LoadedDrn if registry.policy == "drn" else LoadedRanker
        champion = registry.champion()
        self._manifest = self._store.manifest()
        self.lake, self.recent = LakeView(registry.settings, self._manifest), RecentBehaviours(registry.settings)
        self.forgotten = ForgottenUsers(registry.settings, self.recent.forget)
        try:
            self.model = self._load(registry, champion)
        except Exception as error:
            raise DinflowError(_unusable(champion, error)) from error
        self._faults: list[str] = []
        self._failed: tuple[int, float, str] = (0, 0, "")

    @property
    def age(self) -> Age:
        return age_of(self.model.version, self._manifest, self.registry.settings)

    @property
    def problems(self) -> list[str]:
        return [*self._faults, *filter(None, [self.age.problem])]

    def follow(self, stop: Event) -> None:
        told: set[str] = set()
        while not stop.wait(POLL_SECONDS):
            self._faults = [fault for check in (self._follow_alias, self._follow_lake) if (fault := check())]
            problems = set(self.problems)
            for problem in problems - told:
                log.warning(problem)
            told = problems

    def _follow_alias(self) -> str | None:
        # A store and a model can each raise anything.
        try:
            champion = self.registry.champion()
        except Exception as error:
            return f"Cannot read @champion from the registry ({brief(error)}). Still serving {self.model.version}."
        if champion.version == self.model.version.version:
            return None
        number, since, problem = self._failed
        if number == champion.version and time.monotonic() < since + RETRY_SECONDS:
            return problem
        try:
            self.model = self._load(self.registry, champion)
        except Exception as error:
            problem = f"{_unusable(champion, error)} Still serving {self.model.version}."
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
            if edition_of(self._manifest) != self.lake.edition:
                self.lake = LakeView(self.registry.settings, self._manifest)
        except Exception as error:
            return f"Cannot read the lake ({brief(error)}). Histories and candidates are those read before."
        return None


def _unusable(champion: Version, error: Exception) -> str:
    return f"The champion, {champion}, does not load and score ({brief(error)})."
