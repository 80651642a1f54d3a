"""Tasks, triggers, the scheduler and the run history."""

import json
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta

import polars as pl
import pytest

from injectlab import InjectlabError
from injectlab.flows.scheduling import history, runner
from injectlab.flows.scheduling.cron import next_fire
from injectlab.store.records.base import now
from injectlab.store.records.tasks import Task
from tests.flows.products.feed import values

MONDAY = datetime(2026, 3, 2, 12, 0, tzinfo=UTC)


@pytest.fixture
def later(monkeypatch):
    """Move the clock by which tasks fall due."""
    return lambda **ahead: monkeypatch.setattr(runner, "now", lambda: now() + timedelta(**ahead))


@pytest.mark.parametrize(
    ("cron", "timezone", "expected"),
    [
        ("* * * * *", "UTC", "03-02 12:01"),
        ("*/20 9-17 * * *", "UTC", "03-02 12:20"),
        ("0 6 * * 0", "UTC", "03-08 06:00"),
        ("0 6 * * 7", "UTC", "03-08 06:00"),
        ("0 6 * * 1", "UTC", "03-09 06:00"),
        ("0 6 * * 5-7", "UTC", "03-06 06:00"),
        ("0 6 * * SUN-Tue", "UTC", "03-03 06:00"),
        ("0 6 * * */3", "UTC", "03-04 06:00"),
        ("0 6 4 * fri", "UTC", "03-04 06:00"),
        ("0 6 20 * fri", "UTC", "03-06 06:00"),
        ("0 0 1 jun *", "UTC", "06-01 00:00"),
        ("0 0 1 jan-dec/3 *", "UTC", "04-01 00:00"),
        ("*/60 * * * *", "UTC", "03-02 13:00"),
        ("0 6 last * *", "UTC", "03-31 06:00"),
        ("0 6 * * sat-sun", "UTC", "03-07 06:00"),
        ("0 6 * * 6-2/3", "UTC", "03-03 06:00"),
        ("0 6 30 2 mon", "UTC", "02-01 06:00"),
        ("@daily", "Europe/Berlin", "03-02 23:00"),
    ],
)
def test_schedules_mean_what_they_do_in_a_crontab(cron, timezone, expected):
    assert f"{next_fire(cron, timezone, MONDAY):%m-%d %H:%M}" == expected


@pytest.mark.parametrize(
    ("cron", "after", "expected"),
    [
        # Berlin skips from 02:00 to 03:00 on 29 March, at 01:00 UTC.
        ("30 2 * * *", "03-28 12:00", ["03-29 01:00", "03-30 00:30"]),
        # It goes back from 03:00 to 02:00 on 25 October, at 01:00 UTC.
        ("30 2 * * *", "10-24 12:00", ["10-25 00:30", "10-26 01:30"]),
        ("30 2 * * *", "10-25 01:10", ["10-26 01:30"]),
        ("30 * * * *", "10-25 00:00", ["10-25 00:30", "10-25 01:30", "10-25 02:30"]),
    ],
)
def test_a_change_of_clocks_neither_repeats_nor_skips_a_run(cron, after, expected):
    time = datetime.fromisoformat(f"2026-{after}Z")
    for wanted in expected:
        time = next_fire(cron, "Europe/Berlin", time)
        assert f"{time:%m-%d %H:%M}" == wanted


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"cron": "0 6 * *"}, "4 fields"),
        ({"cron": "61 6 * * *"}, "not a cron schedule"),
        ({"cron": "0 6 * * 8"}, "bad day-of-week"),
        ({"cron": "0 6 30 2 *"}, "bad day-of-month"),
        ({"cron": "0 6 */31 2 1#2"}, "no such day"),
        ({"cron": "@daily", "timezone": "Berlin"}, 'No time zone "Berlin"'),
        ({"timezone": "UTC"}, "only to a cron schedule"),
        ({"on_version": "shpo"}, 'mean "shop"'),
        ({"command": "drop_table", "name": "t"}, 'No command "drop_table"'),
        ({"command": "transfer"}, "it lacks .name."),
        ({"command": None}, 'No task "t"'),
        ({"colour": "red"}, '"colour" is unexpected'),
    ],
)
def test_a_task_that_cannot_run_is_refused(product, arguments, cause):
    with pytest.raises(InjectlabError, match=cause):
        product.schedule("t", **{"command": "sync", **arguments})
    assert product.tasks().is_empty()


def test_a_stored_call_is_checked_again_when_it_runs(product):
    product._open.change(lambda draft: draft.put(Task("t", "rebuild")))
    assert 'No command "rebuild"' in product.run_task("t").summary
    assert product.runs()["status"].to_list() == ["failed"]


def test_a_cron_trigger_holds_its_pipeline_back_and_missed_times_count_once(product, later):
    product.add_pipeline("p", "orders")
    product.add_trigger("yearly", "p", cron="@yearly")
    product.sync()
    assert product.runs().is_empty()
    later(days=1000)
    product.sync()
    product.add_trigger("yearly", "p", cron="@yearly")
    product.sync()
    assert product.runs().select("name", "kind", "cause", "status").rows() == [
        ("p", "pipeline", "trigger", "succeeded"),
        ("yearly", "run_pipeline", "schedule", "succeeded"),
    ]
    product.drop_pipeline("p")
    assert product.tasks().is_empty()


def test_a_paused_trigger_starts_nothing(feed, product):
    product.add_pipeline("p", "orders")
    product.add_trigger("fresh", "p")
    product.pause_task("fresh")
    product.sync()
    assert list(product) == []
    product.resume_task("fresh")
    product.sync()
    assert product.runs("fresh")["cause"].to_list() == ["new version"]


def test_a_failed_version_trigger_is_due_again_after_a_rest(product, later):
    product.add_pipeline("p", "orders", sql="FROM rates")
    product.add_trigger("fresh", "p")
    assert not product.sync().ok and product.runs("p").height == 1
    assert runner.due_tasks(product._open) == []
    later(minutes=2)
    assert runner.due_tasks(product._open) == ["fresh"]


def test_of_several_syncs_one_starts_a_due_task(realm, product, later):
    product.schedule("refresh", cron="@yearly")
    later(days=400)
    with ThreadPoolExecutor() as pool:
        assert all(pool.map(lambda _: realm.sync().ok, range(4)))
    assert product.runs().height == 1


def test_a_source_is_imported_transferred_and_published_on_a_schedule(realm, tmp_path, cli, later):
    (folder := tmp_path / "crm").mkdir()
    (folder / "people.csv").write_text("id\n1\n")
    project = realm.project("etl", create=True)
    project.add_source("crm", folder)
    project.synchronize("crm").include("*").commit()
    daily = ["--cron", "@daily", "-p", "etl"]
    assert cli("schedule", project.tasks()["name"].item(), *daily)[0] == 0
    assert cli("schedule", "load", "transfer", "name=crm", *daily)[0] == 0
    assert cli("schedule", "out", "create-package", "name=crm", *daily)[0] == 0
    later(days=2)
    code, out, _ = cli("sync")
    assert code == 0, out
    assert values(realm.package("crm"), "people", "id") == [1]
    kinds = [run["kind"] for run in json.loads(cli("runs", "--json")[1])]
    assert kinds == ["create_package", "transfer", "import_metadata"]

    (folder / "people.csv").unlink()
    folder.rmdir()
    later(days=4)
    code, out, _ = cli("sync")
    assert code == 1 and 'etl: Task "load" failed' in out
    assert project.tasks()["status"].to_list() == ["failed", "failed", "succeeded"]


def test_the_command_line_syncs_all_of_the_callers_projects(realm, feed, product, cli, monkeypatch):
    product.add_pipeline("p", "orders", target="all")
    follower = realm.project("follower", create=True)
    follower.inject("shop", follow=True)
    feed.deliver(orders=2)
    with monkeypatch.context() as patch:
        patch.setenv("JUPYTERHUB_USER", "other")
        assert "0 projects" in cli("sync")[1]
    code, out, err = cli("sync")
    assert code == 0 and 'mart: Pipeline "p" imported 2 assets' in out
    assert "Followed shop@1 → shop@2" in err
    assert values(product, "all") == values(follower, "orders") == [1, 2]


def test_the_scheduler_picks_up_triggers_and_versions_until_it_is_terminated(feed, product):
    product.add_pipeline("p", "orders", target="all")
    command = [sys.executable, "-m", "injectlab", "scheduler", "--poll", "0.1s", "--duration", "2m"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, **pipes) as process:
        try:
            assert "is watching" in process.stderr.readline()
            product.add_trigger("fresh", "p")
            assert any("2026-03-01" in line for line in process.stderr)
            feed.deliver(orders=2)
            assert any("2026-03-02" in line for line in process.stderr)
        finally:
            process.send_signal(signal.SIGTERM)
        assert "stopped after 2 runs, of which 0 failed" in process.stdout.read()
    assert process.returncode == 0
    assert values(product, "all") == [1, 2]


def test_the_scheduler_runs_cron_tasks_beside_a_damaged_project(realm, product, later, notices):
    realm.project("broken", create=True).load_table("t", pl.DataFrame({"id": [1]}))
    next(realm.path.glob("projects/*/broken/log/2")).write_text("{")
    product.add_pipeline("p", "orders")
    product.schedule("sync", cron="@yearly")
    later(days=400)
    outcome = realm.scheduler(poll=timedelta(milliseconds=50), duration=timedelta(seconds=1.5))
    assert "after 1 run," in outcome.summary and values(product, "stg_orders") == [1]
    assert sum("is damaged" in notice for notice in notices) == 1


def test_the_history_keeps_the_last_runs(product, monkeypatch):
    monkeypatch.setattr(history, "RUNS_KEPT", 20)
    product.schedule("refresh")
    with product.transaction():
        for _ in range(70):
            product.run_task("refresh")
    numbers = product.runs(last=100)["run"].to_list()
    assert numbers[:20] == list(range(70, 50, -1)) and len(numbers) <= 40
