import time
from datetime import date
from types import SimpleNamespace

import pytest

from dinflow.lake.manifest import Day, Manifest
from dinflow.registry.staleness import age_of

SETTINGS = SimpleNamespace(schedule=SimpleNamespace(stale_days=3))


@pytest.mark.parametrize(("day", "is_problem"), [(7, False), (9, True)])
def test_a_champion_of_days_that_were_retracted_is_a_problem(day, is_problem):
    manifest = Manifest(days={date(2025, 3, 7): Day.model_construct()})
    champion = SimpleNamespace(day=date(2025, 3, day), created=1_000 * time.time(), model="din")
    assert ("Roll it back" in str(age_of(champion, manifest, SETTINGS).problem)) == is_problem
