"""Excluded times, forgotten users and removed days, each against a lake that never had what was removed."""

import json
import shutil
from datetime import date, timedelta

import pandas as pd
import pytest

from dinflow.core.days import DAY_MS, HOUR_MS, day_start
from dinflow.core.errors import InputError
from dinflow.jobs.build import locked_lake
from dinflow.jobs.maintenance.expiry import expiry
from dinflow.jobs.maintenance.retention import remove_old_days
from dinflow.lake.feedback import ClickRecord, Impression
from dinflow.lake.forgotten import Forgotten
from dinflow.pipeline.maintenance.forget import erase_feedback
from dinflow.service.feedback_log import FeedbackLog
from dinflow.simulator.impressions import simulate_log
from tests.jobs.project import Project, in_order

pytestmark = pytest.mark.slow

DAYS = [date(2025, 3, 1) + timedelta(days=n) for n in range(16)]
START = day_start(DAYS[0], "UTC")
LOG = simulate_log(DAYS[0], len(DAYS), users=6, items=40).events.set_axis(
    ["user", "item", "time", "device", "click"], axis=1
)
LABELLED, LIMITS = {"label": "click"}, {"history": 4, "passed_history": 3, "negative_pool": 70}


def built(spark, folder, log=None, events=LABELLED, day=None, **sections):
    project = Project(spark, folder, events, samples=LIMITS, **sections)
    if log is not None:
        project.write("log.csv", log)
    project.build(day)
    return project


def contents(project):
    return in_order(project.export()), sorted(project.lake.manifest().built_days())


def statistics(project):
    return in_order(project.rows(f"{part.folder}/statistics" for part in project.lake.manifest().samples))


def test_an_excluded_time_is_in_no_sample_history_or_statistic_and_comes_back_without_its_file(spark, tmp_path):
    whole = built(spark, tmp_path / "whole", LOG)
    everything, fingerprints = contents(whole), whole.fingerprints()
    whole.write("log.csv", "")
    exclude = [str(DAYS[0]), {"from": f"{DAYS[5]}T10:00", "until": f"{DAYS[7]}T03:00"}]
    gone = (LOG.time < START + DAY_MS) | LOG.time.between(START + 130 * HOUR_MS, START + 171 * HOUR_MS - 1)
    excluded, never = (
        built(spark, whole.folder, quality={"exclude": exclude}),
        built(spark, tmp_path / "never", LOG[~gone]),
    )
    assert contents(excluded) == contents(never)
    assert statistics(excluded) == statistics(never)
    with pytest.raises(InputError, match=r"`quality\.exclude` leaves them out"):
        excluded.build(DAYS[6])
    restored = built(spark, whole.folder)
    assert (contents(restored), restored.fingerprints()) == (everything, fingerprints)


def test_a_forgotten_user_is_in_no_file_and_stays_out_even_of_a_new_lake(spark, tmp_path):
    user, settings = "user-0002", LABELLED | {"max_rejected": 0.5}
    profiles = {"users": {"path": "users.csv", "id": "id", "features": {"age": "number"}}}
    project = Project(spark, tmp_path / "a", settings, samples=LIMITS, **profiles)
    (project.folder / "users.csv").write_text(f"id,age\n{user},30\nuser-0001,40\n")
    project.write("bad.csv", f"user,item,time,device,click\n{user},i,soon,tv,1\ncut,{user}\nuser-0001,i\n")
    feedback, requests = FeedbackLog(project.settings.feedback_folder), {}
    for name in (user, "user-0001"):
        shown = {"time": START + DAY_MS, "user": name, "items": ["served"]}
        requests[name] = feedback.add_impression(START, lambda id, own=shown: Impression(request=id, **own)).request
        feedback.add_clicks(ClickRecord(request=requests[name], time=START + DAY_MS + 1, clicked=["served"]))
    built(spark, project.folder, LOG[:-99], settings, **profiles)
    built(spark, project.folder, LOG[:-50], settings, **profiles)

    def traces():
        files = [path for path in project.settings.home.rglob("*") if path.suffix in (".parquet", ".jsonl", ".json")]
        texts = [pd.read_parquet(path).to_json() if path.suffix == ".parquet" else path.read_text() for path in files]
        return {
            path.relative_to(project.settings.home).parts[:2][-1]
            for path, text in zip(files, texts, strict=True)
            if user in text or requests[user] in text
        }

    assert traces() >= {"events", "samples", "tails", "rejects", "users"}
    assert Forgotten(project.settings).add([user, "stranger"]) == 2
    assert erase_feedback(project.settings, {user}) == 2
    with locked_lake(spark, project.settings):
        assert traces() == set()
    assert feedback.impression(requests["user-0001"]).items == ["served"]
    assert [row["text"] for row in project.rows(project.lake.manifest().rejects)] == ["user-0001,i"]

    grown = contents(built(spark, project.folder, LOG, settings, **profiles))
    assert traces() == set()
    assert project.check()["forgotten"] == (LOG.user == user).sum()
    shutil.rmtree(project.settings.home / "lake")
    moved = built(spark, project.folder, None, settings, lake=".dinflow/moved", **profiles)
    assert contents(moved) == grown
    assert traces() == set()
    assert len(grown[0]) == (LOG.user != user).sum() + 1
    for place in ("lake-forgotten", "moved-forgotten"):
        shutil.rmtree(project.settings.home / place)
    with pytest.raises(InputError, match="so they would be read again"):
        moved.build()


@pytest.mark.parametrize("events", [LABELLED, {}], ids=["labels", "sampled negatives"])
def test_after_retention_a_late_event_gives_the_samples_of_a_lake_that_kept_everything(spark, tmp_path, events):
    small = {"training": {"window_events": 100}, "drn": {"replay_events": 100}}
    project = built(spark, tmp_path / "a", LOG, events, DAYS[-2], retention={"days": 2}, **small)
    fingerprints, before = project.fingerprints(), in_order(project.export(DAYS[5]))
    assert expiry(project.settings, project.lake.manifest(), DAYS[3]).days == []
    assert expiry(project.settings, project.lake.manifest(), DAYS[-2]) == (DAYS[:5], DAYS[5], DAYS[5:13])
    assert remove_old_days(spark, project.settings, DAYS[-2]) == DAYS[:5]
    assert (in_order(project.export()), project.fingerprints()) == (before, fingerprints)
    assert min(row["day"] for row in project.events()) == DAYS[5]
    assert len(project.rows([project.lake.manifest().remainder.folder])) < 5 * 60 * 0.6
    with pytest.raises(InputError, match="Retention removes old days"):
        project.build(DAYS[4])

    late = pd.concat([LOG, LOG[:1].assign(time=START + 5 * DAY_MS + 1, click=1)])
    project.write("log.csv", late)
    project.build()
    assert remove_old_days(spark, project.settings, DAYS[-1]) == [DAYS[5]]
    whole = built(spark, tmp_path / "whole", late, events, **small)
    assert in_order(project.export()) == in_order(whole.export(DAYS[6]))
    assert project.fingerprints() == whole.fingerprints()
    assert remove_old_days(spark, whole.settings, DAYS[-1]) == []


def test_a_lake_of_a_newer_format_is_refused_and_left_as_it_is(spark, tmp_path):
    project = Project(spark, tmp_path)
    project.write("log.csv", LOG)
    (folder := project.settings.home / "lake" / "events" / "0123456789ab").mkdir(parents=True)
    (project.settings.home / "lake" / "manifest.json").write_text(json.dumps({"format": 2, "days": "of another shape"}))
    with pytest.raises(InputError, match=r"has format 2, and this dinflow reads up to 1\. Upgrade dinflow"):
        project.build()
    assert folder.exists()
