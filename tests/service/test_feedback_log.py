import pytest

from dinflow.core.days import HOUR_MS
from dinflow.lake.feedback import ClickRecord, Impression
from dinflow.service import recent
from dinflow.service.feedback_log import FeedbackLog, LogReader
from dinflow.settings import Settings

NOW = 480_000 * HOUR_MS


def show(log, time, user="ann", items=("a", "b\n", "影片")):
    return log.add_impression(
        time, lambda request: Impression(request=request, time=time, user=user, items=list(items))
    )


def records(files):
    return [record for _, some in LogReader({}).new_records(files) for _, record in some]


def test_another_process_finds_each_request_and_no_forged_one(tmp_path):
    log = FeedbackLog(tmp_path)
    shown = [show(log, NOW + n * HOUR_MS // 2) for n in range(4)]
    log.add_clicks(clicks := ClickRecord(request=shown[1].request, time=NOW + 2 * HOUR_MS, clicked=["a"]))
    later = FeedbackLog(tmp_path)
    assert [later.impression(each.request) for each in shown] == shown
    assert records(later.files(NOW + HOUR_MS + 5)) == [*shown[2:], clicks]
    file, offset, secret = shown[1].request.rsplit("-", 2)
    forged = [
        f"{file}-0-{secret}",
        f"{file}-{offset}-{'0' * 16}",
        f"{file}-{'f' * 12}-{secret}",
        f"{file}-3-{secret}",
        "../x",
    ]
    assert [later.impression(each) for each in forged] == [None] * 5


def test_a_full_disk_fails_one_request_and_spoils_no_other(tmp_path):
    resource = pytest.importorskip("resource")
    log, limits = FeedbackLog(tmp_path), resource.getrlimit(resource.RLIMIT_FSIZE)
    first = show(log, NOW)
    resource.setrlimit(resource.RLIMIT_FSIZE, (next(tmp_path.iterdir()).stat().st_size + 20, limits[1]))
    try:
        with pytest.raises(OSError, match="full"):
            show(log, NOW)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    second = show(log, NOW)
    assert sorted(each.request for each in records(log.files())) == sorted([first.request, second.request])


def test_recent_behaviours_count_once_and_are_bounded(tmp_path, monkeypatch):
    monkeypatch.setattr(recent, "MAX_BEHAVIOURS", 30)
    events = {"path": "-", "user": "u", "item": "i", "time": "t", "label": "click"}
    log, memory = FeedbackLog(tmp_path), recent.RecentBehaviours(Settings(name="shop", events=events))
    memory.shown(shown := show(log, NOW, items="ab"))
    for time in (NOW + 5, NOW + 9):
        memory.clicked(shown, ["a"], time)
    assert [each.behaviour for each in memory.of("ann")] == [(NOW + 5, "a", 1), (NOW + HOUR_MS // 2, "b", 0)]
    users = [f"u{n}" for n in range(50)]
    for user in users:
        memory.shown(show(log, NOW, user))
    assert [user for user in users if memory.of(user)] == users[-7:]
    assert memory.clicks_on(shown) == {"a"}
