"""Impressions and clicks in two tables, and the service's log beside the site's."""

import time
from collections import Counter
from datetime import date

import pytest

from dinflow.core.days import day_start
from dinflow.core.errors import InputError
from dinflow.jobs.spark import event_store
from dinflow.lake.feedback import ClickRecord, Impression
from dinflow.service.feedback_log import FeedbackLog
from dinflow.training.data.window import DayWindow
from tests.jobs.project import Project, in_order

DAYS = [date(2024, 3, day) for day in (1, 2, 3)]
MINUTE = 60_000
CLICKS = {"path": "clicks", "request": "request", "item": "item", "time": "time"}


def at(minutes):
    """From the midnight that ends the first day."""
    return day_start(DAYS[1], "UTC") + round(minutes * MINUTE)


def text(header, rows):
    return header + "\n" + "".join(",".join(map(str, [*row[:-1], at(row[-1])])) + "\n" for row in rows)


def two_tables(spark, folder, **events):
    (folder / "clicks").mkdir(parents=True)
    return Project(spark, folder, {"request": "request"} | events, clicks=CLICKS, samples={"history": 1})


def add(project, name, impressions, clicks):
    project.write(f"{name}.csv", text("user,request,item,time", impressions))
    (project.folder / "clicks" / f"{name}.csv").write_text(text("request,item,time", clicks))


FIRST = (
    [
        ("ann", "r1", "a", -200),
        ("ann", "r1", "b", -200),
        ("ann", "r2", "c", -40),
        ("ann", "r3", "d", -20),
        ("ann", "r4", "e", -5),
        ("0", "r7", "a", -300),
        ("0", "r8", "b", -100),
    ],
    [("r1", "a", -199), ("r1", "a", -198), ("r1", "b", -169), ("r2", "c", -15), ("r7", "a", -299), ("r9", "z", -1)],
)
SECOND = [("ann", "r5", "f", 5), ("ann", "r6", "g", 60)], [("r4", "e", 10), ("r6", "g", 1400)]


@pytest.mark.parametrize("day_by_day", [False, True])
def test_a_click_labels_its_impression_and_enters_histories_from_its_own_time(spark, tmp_path, monkeypatch, day_by_day):
    monkeypatch.setattr(event_store, "PARTITION_EVENTS", 1)
    project = two_tables(spark, tmp_path, anonymous=[0])
    add(project, "first", *FIRST)
    if day_by_day:
        # The last half hour's windows are open, so by default it is no day of its own, and it cannot be trained on.
        assert project.build() == DAYS[:1]
        assert {row["item_id"] for row in project.export(DAYS[0], DAYS[0])} == {"a", "b", "c"}
        with pytest.raises(InputError, match="No label of 2024-03-02 is final yet"):
            project.build(DAYS[1], for_training=True)
        first_day = project.fingerprints()[DAYS[0]]
    add(project, "second", *SECOND)
    project.build(DAYS[1])
    assert not day_by_day or project.fingerprints()[DAYS[0]] == first_day
    samples = {
        (row["user_id"], row["item_id"]): (
            row["label"],
            [*zip(row["history_items"], row["history_times"], row["history_labels"], strict=True)],
        )
        for row in project.export()
    }
    a, b, c, d, e = ("a", at(-199), 1), ("b", at(-170), 0), ("c", at(-15), 1), ("d", at(10), 0), ("e", at(10), 1)
    assert samples == {
        ("0", "a"): (1, []),
        ("0", "b"): (0, []),
        ("ann", "a"): (1, []),
        ("ann", "b"): (0, []),  # clicked a minute too late
        ("ann", "c"): (1, [a, b]),
        ("ann", "d"): (0, [a, b]),  # c is shown, and not yet clicked
        ("ann", "e"): (1, [b, c]),  # clicked after midnight
        ("ann", "f"): (0, [b, c]),
        ("ann", "g"): (0, [b, d, e, ("f", at(35), 0)]),
    }
    assert DayWindow(project.settings, DAYS[1]).span.end == at(1400 - 30)
    report = project.check()
    counts = [report[name] for name in ("rows", "duplicates", "positives", "clicks", "clicks_without_impression")]
    assert counts == [9, 0, 4, 8, 3]


def test_clicks_need_requests_and_no_label(spark, tmp_path):
    with pytest.raises(InputError, match=r"set `events\.request` and leave `events\.label` out"):
        two_tables(spark, tmp_path, label="click")


def serve(project, user, items, moment, *clicks):
    log = FeedbackLog(project.settings.feedback_folder)
    shown = log.add_impression(moment, lambda request: Impression(request=request, time=moment, user=user, items=items))
    for clicked in clicks:
        log.add_clicks(ClickRecord(request=shown.request, time=moment + MINUTE, clicked=clicked))
    return shown.request


@pytest.mark.parametrize("site_first", [False, True])
@pytest.mark.slow
def test_what_both_the_service_and_the_site_logged_counts_once(spark, tmp_path, monkeypatch, site_first):
    monkeypatch.setattr(event_store, "PARTITION_EVENTS", 1)
    project = Project(spark, tmp_path, {"label": "click"})
    own = [("ann", "a", 1, 0.1), ("ann", "b", 0, 0.1), ("ann", "c", 1, 0.1), ("ann", "a", 0, 500), ("bob", "a", 1, 0)]
    steps = [
        lambda: serve(project, "ann", ["a", "b", "c", "d"], at(-0.1), ["a", "b"], ["a"]),
        lambda: project.write("site.csv", text("user,item,click,time", own)),
        lambda: project.write("later.csv", text("user,item,click,time", [("cat", "a", 0, 2 * 1440 + 5)])),
    ]
    project.write("old.csv", text("user,item,click,time", [("cat", "a", 0, -2000)]))
    for step in (steps[site_first], steps[not site_first], steps[2]):
        step()
        project.build()
    events = [(row["user_id"], row["item_id"], row["label"]) for row in project.events() if row["user_id"] != "cat"]
    ann = [("ann", item, label) for item, label in (("a", 0), ("a", 1), ("b", 1), ("c", 1), ("d", 0))]
    assert sorted(events) == [*ann, ("bob", "a", 1)]


@pytest.mark.slow
def test_a_log_of_positives_takes_only_the_services_clicks_and_a_torn_line_is_no_fault(spark, tmp_path):
    project = Project(spark, tmp_path)
    project.write("site.csv", text("user,item,time", [("ann", "a", 11)]))
    serve(project, "ann", ["a", "b", "c"], at(10), ["a", "b"])
    (file,) = project.settings.feedback_folder.iterdir()
    file.write_text(file.read_text() + '{"request":"x","time":1709337600000,"user":"ann","items":["q"')
    project.build()
    rows = in_order({"item": row["item_id"], "time": row["time"], "known": row["known"]} for row in project.events())
    assert rows == [{"item": "a", "time": at(11), "known": None}, {"item": "b", "time": at(10), "known": at(11)}]
    assert [project.check()[name] for name in ("rows", "rejected", "duplicates")] == [3, 0, 1]


@pytest.mark.slow
def test_the_services_open_windows_are_not_trained_on(spark, tmp_path):
    project, now = Project(spark, tmp_path, {"label": "click"}), time.time_ns() // 1_000_000
    project.write("site.csv", text("user,item,click,time", [("ann", "a", 1, 0)]))
    serve(project, "ann", ["b"], now - 2 * MINUTE, ["b"])
    project.build(DAYS[1])
    (today,) = project.build(max(project.lake.manifest().days))
    assert {row["item_id"] for row in project.events() if row["label"]} == {"a", "b"}
    assert now - 30 * MINUTE <= DayWindow(project.settings, today).span.end < now - 2 * MINUTE


def test_rows_pair_one_to_one_and_anonymous_ones_only_by_request(spark, tmp_path):
    project = Project(spark, tmp_path, {"label": "click", "request": "request", "anonymous": ["guest"]})
    serve(project, "refresher", ["a"], at(10), ["a"])
    serve(project, "refresher", ["a"], at(11))
    serve(project, "guest", ["a"], at(10), ["a"])
    named = serve(project, "guest", ["b"], at(10), ["b"])
    serve(project, "elsewhere", ["a"], at(10))
    own = [("refresher", "a", "", 1, 13), ("guest", "b", named, 1, 50), ("elsewhere", "a", "", 0, 5)]
    own += [("guest", "a", "", click, minute) for click, minute in ((0, 11), (0, 12), (1, 13))]
    project.write("site.csv", text("user,item,request,click,time", own))
    project.build()
    assert Counter((row["user_id"], row["item_id"], row["label"]) for row in project.events()) == {
        ("refresher", "a", 1): 1,
        ("refresher", "a", 0): 1,
        ("guest", "a", 0): 2,
        ("guest", "a", 1): 2,
        ("guest", "b", 1): 1,
        ("elsewhere", "a", 0): 2,
    }


@pytest.mark.slow
def test_late_or_unreadable_clicks_do_not_become_negatives(spark, tmp_path):
    project = two_tables(spark, tmp_path)
    add(project, "first", *FIRST)
    project.write("second.csv", text("user,request,item,time", [("bob", f"s{n}", "a", n) for n in range(100, 300)]))
    serve(project, "cat", ["a"], at(1500))
    assert project.build() == DAYS[:1]
    project.write("third.csv", text("user,request,item,time", [("bob", f"t{n}", "a", n) for n in range(300, 500)]))
    (tmp_path / "clicks" / "second.csv").write_text("request,item,time\ns100,a,noon\n")
    with pytest.raises(InputError, match=r"1 of 1 rows are rejected.*`clicks\.time`"):
        project.build()
    (tmp_path / "clicks" / "second.csv").write_text(
        f'request,item,time,note\ns100,a,{at(101)},"sale\ns200,a,{at(201)},\n'
    )
    project.build(DAYS[1])
    assert sum(row["label"] for row in project.events() if row["user_id"] == "bob") == 2
