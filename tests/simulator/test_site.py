import numpy as np
import pytest

from dinflow.core.days import DAY_MS, HOUR_MS
from dinflow.simulator.life_cycle import SimulationRun, SimulationSize, summary
from dinflow.simulator.policies import POLICIES
from dinflow.simulator.settings import site_settings
from dinflow.simulator.site import ITEMS_A_DAY, SHOWN, Site


def shown_lists(choose, days=3):
    site, rounds = Site(0, 2000, days), []
    while site.now < days * DAY_MS:
        visits = site.visits(HOUR_MS)
        items = choose(site, visits)[:, :SHOWN]
        clicks = site.show(visits, items)
        rounds.append((np.full(len(items), site.now), items, clicks, site.next_visit[visits.users] - visits.times))
    return map(np.concatenate, zip(*rounds, strict=True))


def test_items_go_stale_and_satisfied_users_come_back_sooner():
    now, items, clicks, gaps = shown_lists(lambda _, visits: visits.candidates)
    age = now[:, None] / DAY_MS + 3 - items / ITEMS_A_DAY
    assert 0 <= age.min() < age.max() < 3.1
    assert clicks[age < 1].mean() > 1.5 * clicks[age > 2].mean()
    assert gaps[clicks.sum(1) >= 3].mean() < 0.8 * gaps[clicks.sum(1) == 0].mean()


def test_repetition_tires_users():
    def by_category(site, visits):
        return np.take_along_axis(visits.candidates, site.category[visits.candidates].argsort(1), 1)

    varied, repeated = (list(shown_lists(choose))[2] for choose in (lambda _, visits: visits.candidates, by_category))
    assert repeated.mean() < 0.85 * varied.mean()


def test_a_seed_fixes_the_outcome_and_learning_beats_random_lists():
    simulation = SimulationRun(site_settings(None), 3, SimulationSize(users=400, offline_days=2, online_days=1))
    random, again, drn = (summary(simulation.run(POLICIES[name])) for name in ("random", "random", "drn"))
    assert random == again
    assert drn["ctr"] > 1.3 * random["ctr"]
    assert drn["diversity"] < random["diversity"] == pytest.approx(11 / 12, abs=0.01)
