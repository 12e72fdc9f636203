import pytest

from dinflow.core.errors import InputError
from dinflow.registry.promotions import promotions
from tests.registry.store import add_version, move_in_mlflow


@pytest.fixture
def three_champions(registry):
    with promotions(registry) as state:
        for day in (1, 2, 3):
            state.promote(add_version(registry, day).version)


def test_promote_twice_roll_back_and_read_the_record(registry):
    with promotions(registry) as state:
        state.promote(add_version(registry, 1).version)
        state.promote(add_version(registry, 2).version)
        state.rollback("clicks were logged twice")
    with promotions(registry) as state:
        assert [(each.action, each.previous_champion, each.champion, each.paused) for each in state.records] == [
            ("promoted", None, 1, False),
            ("promoted", 1, 2, False),
            ("rolled back", 2, 1, True),
        ]
        assert "clicks were logged twice" in state.records[-1].reason
    assert registry.alias("champion").version == 1


@pytest.mark.usefixtures("three_champions")
def test_each_rollback_goes_further_back(registry):
    with promotions(registry) as state:
        assert [state.rollback().champion, state.rollback().champion] == [2, 1]
        with pytest.raises(InputError, match="no earlier champion"):
            state.rollback()


@pytest.mark.usefixtures("three_champions")
def test_a_rollback_passes_over_a_deleted_version(registry):
    registry.client.delete_model_version(registry.name, "2")
    with promotions(registry) as state:
        assert state.rollback().champion == 1


@pytest.mark.usefixtures("three_champions")
def test_a_move_back_in_mlflow_is_recorded_once_and_pauses_visibly(registry):
    move_in_mlflow(registry, 1)
    for _ in range(2):
        with promotions(registry) as state:
            assert [(each.by, each.champion) for each in state.records[3:]] == [("mlflow", 1)]
            assert state.paused
    assert "paused" in registry.client.get_registered_model(registry.name).tags["automatic_promotion"]
    with promotions(registry) as state:
        assert state.promote(3).paused
        assert not state.resume().paused
        assert state.resume() is None
    assert registry.client.get_registered_model(registry.name).tags["automatic_promotion"] == "on"


@pytest.mark.usefixtures("three_champions")
def test_deleting_the_champion_and_choosing_an_older_one_pauses(registry):
    registry.client.delete_model_version(registry.name, "3")
    with promotions(registry) as state:
        assert state.champion is None
        assert state.rollback().champion == 2
        assert state.paused


def test_older_means_an_earlier_day_not_a_lower_number(registry):
    newer, backfilled = add_version(registry, 9), add_version(registry, 1)
    with promotions(registry) as state:
        state.promote(backfilled.version)
    move_in_mlflow(registry, newer.version)
    with promotions(registry) as state:
        assert not state.paused
        assert state.promote(backfilled.version).paused


@pytest.mark.usefixtures("three_champions")
def test_promoting_the_champion_or_an_unknown_version_changes_nothing(registry):
    with promotions(registry) as state:
        assert state.promote(3) is None
        with pytest.raises(InputError, match="no version 9"):
            state.promote(9)
        assert len(state.records) == 3
