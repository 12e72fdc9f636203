"""What users do in the Airflow and MLflow UIs, in Chromium, against `dinflow up`.

With DINFLOW_SCREENSHOTS set to a folder, this takes the manual's pictures.
"""

import os
import re
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright

from dinflow.simulator.impressions import simulate_log
from tests.machine import program
from tests.pipeline.project import SETTINGS, report
from tests.stack.test_up import DINFLOW
from tests.stack.up import running_up

RUNS = "dags/shop_daily/dagRuns"
QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]


def write_project(folder):
    """In a zone where midnight has just passed, so that a run is due. Gives the day that ended then."""
    now = datetime.now(UTC)
    hours = (12 - now.hour) % 24 - 12
    yesterday = (now + timedelta(hours=hours - 24)).date()
    log = simulate_log(yesterday - timedelta(days=11), 14, users=120, items=50)
    log.events.to_csv(folder / "events.csv", index=False)
    log.items.to_csv(folder / "items.csv", index=False)
    schedule = "schedule: {marker: 'arrived/{day}', lateness_hours: 20, retries: 0}"
    # Wide margins, so that the test does not hang on a close verdict.
    more = f"timezone: Etc/GMT{-hours:+}\n{schedule}\ngate: {{auc_margin: 0.1, log_loss_margin: 0.1}}\n"
    (folder / "dinflow.yaml").write_text(SETTINGS + more + "retention: {days: 3, versions: 2}\n")
    (folder / "arrived").mkdir()
    return folder / "dinflow.yaml", yesterday


@pytest.fixture
def page():
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program("chromium"), args=QUIET)
        page = browser.new_page(viewport={"width": 1100, "height": 620}, timezone_id="America/Los_Angeles")
        page.route(re.compile(r"^https?://(?!127\.0\.0\.1:)"), lambda route: route.abort())
        page.set_default_timeout(90_000)
        expect.set_options(timeout=90_000)
        yield page
        browser.close()


def picture(page, name):
    if folder := os.environ.get("DINFLOW_SCREENSHOTS"):
        page.wait_for_timeout(2000)
        page.screenshot(path=Path(folder) / f"{name}.png")


def backfill(page, first, last):
    page.get_by_role("button", name="Trigger").first.click()
    dialog = page.get_by_role("dialog").first
    dialog.get_by_text("Backfill", exact=True).click()
    for day in (first, last):
        dialog.get_by_text("Select date and time").first.click()
        page.get_by_placeholder("YYYY/MM/DD").fill(f"{day:%Y/%m/%d}")
        dialog.locator("input[name=max_active_runs]").focus()
        expect(page.get_by_placeholder("YYYY/MM/DD")).to_have_count(0)
    expect(dialog.get_by_role("button", name="Run Backfill")).to_be_enabled()
    picture(page, "backfill")
    dialog.get_by_role("button", name="Run Backfill").click()
    expect(dialog).to_be_hidden()


def move_champion(page, mlflow, version):
    page.goto(f"{mlflow}/#/models/shop-ranker/versions/{version}")
    page.get_by_text("Aliases", exact=False).first.wait_for()
    page.get_by_role("button", name=re.compile("^(Add|Edit aliases)")).first.click()
    dialog = page.get_by_role("dialog")
    dialog.get_by_role("combobox").fill("champion")
    page.keyboard.press("Enter")
    dialog.get_by_role("heading").click()
    picture(page, "alias")
    dialog.get_by_role("button", name="Save aliases").click()
    expect(page.get_by_role("main").get_by_role("status", name="champion")).to_be_visible()


def finished(up, runs, count):
    def ended():
        found = up.api(runs)["dag_runs"]
        return len(found) == count and all(run["state"] in ("success", "failed") for run in found) and found

    found = up.until(ended, 1500)
    assert {run["state"] for run in found} == {"success"}
    return found


@pytest.mark.slow
def test_a_scheduled_run_a_backfill_beside_it_and_a_champion_moved_by_hand(tmp_path, page, monkeypatch):
    monkeypatch.delenv("MLFLOW_TRACKING_URI", raising=False)
    config, yesterday = write_project(tmp_path)
    week = [yesterday - timedelta(days=back) for back in range(7, 0, -1)]
    with running_up(DINFLOW, config) as up:
        page.goto(f"{up.airflow}/dags/shop_daily")
        page.locator("input[name=username]").fill("admin")
        page.locator("input[name=password]").fill(up.password)
        page.keyboard.press("Enter")
        expect(page.get_by_role("link", name=re.compile(r"\d running$"))).to_be_visible()
        backfill(page, week[0], week[-1])
        page.goto("about:blank")
        (tmp_path / "arrived" / str(yesterday)).touch()
        runs = {run["partition_key"]: run for run in finished(up, RUNS, 8)}
        finished(up, "dags/shop_drn_major_update/dagRuns", 1)
        assert sorted(runs) == [str(day) for day in (*week, yesterday)]
        daily = runs[str(yesterday)]
        assert daily["run_type"] == "scheduled"
        assert daily["start_date"] < runs[str(week[0])]["start_date"] < daily["end_date"]
        tasks = up.api("dags/~/dagRuns/~/taskInstances?limit=100")["task_instances"]
        for pool, slots in (("dinflow_spark", 1), ("dinflow_training", 1 if os.cpu_count() < 8 else 2)):
            spans = [(task["start_date"], task["end_date"]) for task in tasks if task["pool"] == pool]
            at_once = max(sum(start <= moment < end for start, end in spans) for moment, _ in spans)
            assert len(spans) >= 9
            assert at_once <= up.api(f"pools/{pool}")["slots"] == slots

        page.goto(f"{up.airflow}/dags/shop_daily/runs/{daily['dag_run_id']}")
        expect(page.get_by_test_id("state-badge").filter(has_text="Success").first).to_be_visible()
        picture(page, "runs")
        page.goto(f"{page.url}/tasks/train_din/details")
        page.goto(page.get_by_role("link", name="MLflow run").get_attribute("href"))
        expect(page.get_by_role("heading", name=f"din {yesterday}")).to_be_visible()
        status = report(config, "status")
        assert sorted(version["day"] for version in status["versions"]) == sorted(runs)
        assert (status["champion"]["day"], status["paused"]) == (str(yesterday), False)

        older = next(version for version in status["versions"] if version["day"] == str(week[2]))
        move_champion(page, up.mlflow, older["version"])
        page.goto("about:blank")
        today = {"day": str(yesterday + timedelta(days=1))}
        up.api(RUNS, {"dag_run_id": "next", "logical_date": None, "conf": today})
        finished(up, RUNS, 9)
        status = report(config, "status")
        assert (status["champion"], status["paused"]) == (older, True)
        moves = [(record["action"], record["by"]) for record in status["promotions"][-2:]]
        assert moves == [("moved", "mlflow"), ("held", "gate")]

        up.api("dags/shop_retention/dagRuns", {"dag_run_id": "now", "logical_date": None})
        assert up.until(lambda: up.api("dags/shop_retention/dagRuns/now")["end_date"])
        assert up.api("dags/shop_retention/dagRuns/now")["state"] == "success"
        kept = sorted(version["day"] for version in report(config, "status")["versions"])
        assert kept == [str(week[2]), str(yesterday), today["day"]]

    assert up.process.returncode == 0
    assert up.survivors() == []
    assert {address.ip for address in up.listeners} <= {"127.0.0.1", "::ffff:127.0.0.1", "::1"}
    assert {address.port for address in up.listeners} >= set(up.ports)
    assert up.password_file.stat().st_mode & 0o777 == 0o600
    assert [log for log in tmp_path.rglob("*.log") if up.password.encode() in log.read_bytes()] == []
