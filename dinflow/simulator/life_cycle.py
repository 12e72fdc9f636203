"""The paper's life cycle: learn offline from a random policy's log, then serve, with minor and major updates."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from dinflow.core.days import DAY_MS, HOUR_MS
from dinflow.settings import Settings
from dinflow.simulator.policies.policy import HOURLY_STEPS, OFFLINE_STEPS, Policy
from dinflow.simulator.site import SHOWN, Site
from dinflow.simulator.site_log import Encoding, SiteLog
from dinflow.training.metrics import list_quality

ROUND_MS = HOUR_MS // 2
PRECISION_AT = 5


@dataclass(frozen=True)
class SimulationSize:
    users: int = 1500
    offline_days: int = 2
    online_days: int = 4


class SimulationRun:
    """Runs policies one after the other, each on a new copy of the same site."""

    def __init__(self, settings: Settings, seed: int, size: SimulationSize) -> None:
        self._settings, self._seed, self._size = settings, seed, size
        self._days = size.offline_days + size.online_days
        self._encoding = Encoding(settings, self._site().category)

    def run(self, new_policy: Callable[..., Policy]) -> pd.DataFrame:
        """A row for each request that the policy served."""
        site, site_log = self._site(), SiteLog(self._encoding, self._size.users, 24 * self._days)
        logger, policy = (new(site_log, self._settings, self._seed) for new in (Policy, new_policy))
        live_from, served = self._size.offline_days * DAY_MS, []
        for now in range(0, self._days * DAY_MS, ROUND_MS):
            if now % HOUR_MS == 0:
                site_log.publish_counts(now)
                if now >= live_from:
                    policy.major_update(now, OFFLINE_STEPS if now == live_from else HOURLY_STEPS)
            visits = site.visits(ROUND_MS)
            if not len(visits.users):
                continue
            round = site_log.round(visits)
            places = (policy if now >= live_from else logger).rank(round)
            items = np.take_along_axis(visits.candidates, places, 1)
            clicks = site.show(visits, items)
            policy.observe(round, places, clicks)
            site_log.record(visits, items, clicks)
            if now >= live_from:
                gaps = site.next_visit[visits.users] - visits.times
                served.append(
                    {"hour": (visits.times - live_from) / HOUR_MS} | _measure(clicks, site.category[items], gaps)
                )
        return pd.DataFrame({name: np.concatenate([each[name] for each in served]) for name in served[0]})

    def _site(self) -> Site:
        return Site(self._seed, self._size.users, self._days)


def summary(requests: pd.DataFrame) -> dict[str, float]:
    means: dict[str, float] = requests.drop(columns=["hour", "clicks"]).mean().to_dict()
    return {"clicks": int(requests["clicks"].sum()), **means}


def _measure(clicks: np.ndarray, categories: np.ndarray, gaps: np.ndarray) -> dict[str, np.ndarray]:
    requests, places = np.indices(clicks.shape).reshape(2, -1)
    lists = list_quality(clicks.ravel(), -places, requests, SHOWN)
    alike = (categories[:, :, None] == categories[:, None]).sum((1, 2)) - SHOWN
    return {
        "clicks": lists.clicks,
        "ctr": lists.precision,
        "precision_at_5": clicks[:, :PRECISION_AT].mean(1),
        "ndcg": lists.ndcg,
        "diversity": 1 - alike / (SHOWN * (SHOWN - 1)),
        "return_rate": gaps <= DAY_MS,
    }
