"""Keep the champion and the view of the lake current. Whatever fails, the last that worked goes on serving."""

import gc
import logging
import time
from threading import Event

from dinflow.core.errors import DinflowError
from dinflow.core.lake import Lake
from dinflow.core.registry import Registry, Version
from dinflow.service.lake_view import LakeView, edition_of
from dinflow.service.loaded_model import LoadedDrn, LoadedRanker
from dinflow.training.gate.scoring import brief

POLL_SECONDS = 2
RETRY_SECONDS = 60  # before a version that would not load is tried again

log = logging.getLogger(__name__)


class Follower:
    """A request reads `model` and `lake` once, so a swap never reaches into one."""

    def __init__(self, registry: Registry) -> None:
        self.registry, self._store = registry, Lake.of(registry.settings)
        self._load = LoadedDrn if registry.policy == "drn" else LoadedRanker
        champion = registry.champion()
        self.lake = LakeView(registry.settings, self._store.manifest())
        try:
            self.model = self._load(registry, champion)
        except Exception as error:
            raise DinflowError(_unusable(champion, error)) from error
        self.problems: list[str] = []
        self._failed: tuple[int, float, str] = (0, 0, "")

    def follow(self, stop: Event) -> None:
        while not stop.wait(POLL_SECONDS):
            problems = [problem for check in (self._follow_alias, self._follow_lake) if (problem := check())]
            for problem in set(problems) - set(self.problems):
                log.warning(problem)
            self.problems = problems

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
            if edition_of(manifest := self._store.manifest()) != self.lake.edition:
                self.lake = LakeView(self.registry.settings, manifest)
        except Exception as error:
            return f"Cannot read the lake ({brief(error)}). Histories and candidates are those read before."
        return None


def _unusable(champion: Version, error: Exception) -> str:
    return f"The champion, {champion}, does not load and score ({brief(error)})."
