import numpy as np
import pytest

from dinflow.core.days import HOUR_MS
from dinflow.settings import Settings
from dinflow.signals.item_counts import ItemCounts
from dinflow.simulator.settings import site_settings
from dinflow.simulator.site import Visits
from dinflow.simulator.site_log import Encoding, SiteLog
from dinflow.training.drn import counts
from dinflow.training.drn.counts import HourlyCounts
from dinflow.training.drn.slots import ITEM_SLOTS, Slots

UNTIL = 10_000 * HOUR_MS


def counted(every_hours, hours_before_until, item=2, label="click", **sections):
    """Item 2 was shown in the hours -1, -2, -25 and -200, on 1, 10, 100 and 1000 screens."""
    events = {"path": "-", "user": "u", "item": "i", "time": "t", "request": "r", "label": label}
    settings = Settings(name="shop", events=events, drn={"every_hours": every_hours}, **sections)
    layer, shown = HourlyCounts(settings), np.array([1, 10, 100, 1000, 5])
    hours = np.array([-1, -2, -25, -200, -3])
    layer.assign(UNTIL, ItemCounts(np.array([2, 2, 2, 2, 3]), hours, np.stack([shown, shown // 2], 1)))
    (values,) = layer(np.array([[item]]), np.array([UNTIL - int(hours_before_until * HOUR_MS)])).numpy()[0]
    return np.expm1(3 * values[[0, 1, 2, 3, 4, 9, 15]]).round().tolist()


@pytest.mark.parametrize(
    ("every_hours", "hours_before", "expected"),
    [
        (1, 0, [1, 11, 11, 111, 1111, 555, 200]),
        (1, -500, [1, 11, 11, 111, 1111, 555, 200]),  # a model that is kept for long keeps its last counts
        (1, 0.5, [10, 10, 110, 110, 1110, 555, 199]),  # never the request's own hour
        (24, 0.5, [100, 100, 100, 100, 1100, 550, 176]),
        (24, 300, [0] * 7),
    ],
)
def test_a_request_sees_the_counts_as_of_the_update_before_it(every_hours, hours_before, expected):
    assert counted(every_hours, hours_before) == expected


def test_counts_hold_no_impression_that_may_yet_be_clicked():
    clicks = {"path": "-", "request": "r", "item": "i", "time": "t"}
    assert counted(1, -0.4, label=None, clicks=clicks) == counted(1, 0.5) != counted(1, -0.5, label=None, clicks=clicks)


@pytest.mark.parametrize(("pool", "shown"), [(5, 1100), (7, 1100), (8, 1000), (58, 0), (9999, 0)])
def test_counts_end_before_the_pool_that_negatives_are_drawn_from(pool, shown):
    assert counted(1, 0, label=None, samples={"negative_pool": pool})[4] == shown


@pytest.mark.parametrize("item", [1, 4])
def test_an_item_with_no_events_has_no_counts(item):
    assert counted(1, 0, item) == [0] * 7


def test_a_users_clicks_count_in_the_windows_that_hold_them():
    encoding = Encoding(site_settings(None), np.array([0, 0, 1, 2]))
    site_log = SiteLog(encoding, users=2, hours=400)

    def visit(hour, users=(0,)):
        return Visits(
            np.array(users),
            np.full(len(users), hour * HOUR_MS),
            np.zeros(len(users), int),
            np.tile([0, 2, 3], (len(users), 1)),
        )

    for hour, item, clicked in ((100, 0, True), (290, 1, True), (297, 1, True), (298, 2, False)):
        site_log.record(visit(hour), np.array([[item]]), np.array([[clicked]]))
    site_log.publish_counts(300 * HOUR_MS)
    states, actions = site_log.round(visit(300, (0, 1))).features
    by_property = np.expm1(2 * states[:, : 5 * ITEM_SLOTS]).round().reshape(2, ITEM_SLOTS, 5)
    assert by_property[0][by_property[0].any(1)].tolist() == [[0, 1, 2, 2, 3]]
    assert not by_property[1].any()
    # For each candidate: clicks on its id and on its category, then the same of what was passed over.
    matches = np.expm1(2 * actions[0, :, counts.SIZE + ITEM_SLOTS :][:, :20]).round().reshape(3, 4, 5).tolist()
    none = [0] * 5
    assert matches == [[[0, 0, 0, 0, 1], [0, 1, 2, 2, 3], none, none], [none, none, *[[0, 1, 1, 1, 1]] * 2], [none] * 4]
    alone = site_log.round(visit(300)).features
    np.testing.assert_allclose(alone[1][0], actions[0], atol=1e-6)


def test_a_value_keeps_its_input_when_commoner_ones_arrive():
    before, after = (Encoding(site_settings(None), np.array(each)).features for each in ([5, 5, 3], [0, 0, 0, 3, 3]))
    first = Slots().filled(before)
    second = first.filled(after)
    assert [value for _, value in second.item] == ["games", "film", "art"]
    assert second.of_rows(after)[after.item_categories[2:, 0]].tolist() == [2, 2, 2, 1, 1]
