"""Tasks that name paths, sources of daily files, and set-up scripts."""

import json
import os
from datetime import timedelta
from pathlib import Path

import polars as pl
import pytest

from injectlab import Realm
from injectlab.errors import InjectlabError, InputError, NotFoundError, RefusedError

LOAD = {"method": "LoadTable", "name": "sales", "data": "inbox/*.csv", "mode": "append"}
PUBLISH = {"method": "CreatePackage", "name": "feed"}
CHAIN = """
[chain.large]
parameters = {unit = "EUR"}
steps = [{sql = "SELECT id, :unit AS unit FROM input WHERE amount > 6"}]
"""


def amounts(project, table="sales"):
    return project[table].collect()["amount"].to_list()


def run_elsewhere(project, task):
    """Run a task from another folder, as a scheduler would."""
    here = Path.cwd()
    os.chdir(here.parent)
    outcome = project.run_task(task)
    os.chdir(here)
    assert outcome.ok, outcome
    return outcome


@pytest.mark.parametrize("data", ["inbox", "inbox/*.csv", Path("inbox")])
def test_a_task_loads_each_new_file_once(shop, data):
    shop.schedule("load", "load_table", name="sales", data=data, mode="append", cron="@daily")
    run_elsewhere(shop, "load")
    Path("inbox/2.csv").write_text("id,amount\n3,9\n")
    shop.schedule("load", cron="@hourly")
    shop.pause_task("load")
    run_elsewhere(shop, "load")
    assert amounts(shop) == [5, 7, 9]


@pytest.mark.parametrize("given", ["inbox/1.csv", "sales"])
def test_a_task_runs_a_chain_on_a_file_or_a_table(shop, given):
    shop.load_table("sales", "inbox")
    shop.add_components(CHAIN)
    with pytest.raises(InputError, match="would write nothing"):
        shop.schedule("t", "run_chain", name="large", input=given)
    shop.schedule("t", "run_chain", name="large", input=given, output="large.csv", unit="NOK")
    run_elsewhere(shop, "t")
    assert Path("large.csv").read_text().split() == ["id,unit", "2,NOK"]
    assert shop.runs()["message"].to_list() == ["Done."]


def test_a_task_s_notices_are_kept_in_its_history(shop, notices):
    shop.load_table("sales", "inbox")
    shop.create_package("feed")
    shop.load_table("more", "inbox")
    shop.schedule("t", "create_package", name="feed")
    assert str(shop.run_task("t")).count("Left out of package") == 1
    assert "Left out of package" in shop.runs()["message"].item()
    assert notices == []


def test_a_task_frees_files_and_writes_a_package_file(shop, realm):
    shop.load_table("sales", pl.DataFrame({"amount": [1]}))
    (old,) = realm.path.rglob("*.parquet")
    shop.load_table("sales", "inbox")
    shop.schedule("gc", grace=timedelta(0))
    shop.schedule("zip", "create_package", name="feed", path="feed.zip")
    run_elsewhere(shop, "gc")
    run_elsewhere(shop, "zip")
    assert Path("feed.zip").is_file()
    assert not old.exists()


def test_a_task_runs_the_script_as_its_owner_last_saved_it(shop, realm):
    shop.save_script("load", [LOAD])
    shop.save_script("nightly", [{"method": "RunScript", "calls": "load"}])
    shop.schedule("nightly", "run_script", calls="nightly", cron="30 2 * * *")
    run_elsewhere(shop, "nightly")
    shop.save_script("load", [LOAD, PUBLISH])
    run_elsewhere(shop, "nightly")
    assert amounts(realm.package("feed")) == [5, 7]

    shop.drop_script("load")
    Path("load").write_text(json.dumps([PUBLISH]))
    assert 'No saved script "load"' in shop.run_task("nightly").summary


def test_a_scheduled_script_stops_at_a_call_that_is_not_ok(shop, realm):
    shop.add_source("daily", "inbox", as_table="sales")
    shop.synchronize("daily").include("*").commit()
    shop.transfer("daily")
    Path("inbox/1.csv").write_text("id\n1\n")
    Path("job.json").write_text(json.dumps([{"method": "Transfer", "name": "daily"}, PUBLISH]))
    shop.schedule("job", "run_script", calls="job.json")
    assert "Call 1 failed, so the script stopped" in shop.run_task("job").summary
    assert realm.packages().is_empty()


def test_a_call_that_cannot_work_is_refused_when_it_is_scheduled(shop):
    with pytest.raises(NotFoundError, match="No saved script"):
        shop.schedule("t", "run_script", calls="nightly")
    with pytest.raises(InputError, match="mode"):
        shop.schedule("t", "load_table", name="t", data="inbox", mode="apend")
    with pytest.raises(InputError, match="password"):
        shop.schedule("t", "load_table", name="t", data="postgresql://me:pw@127.0.0.1/db")
    assert shop.tasks().is_empty()


@pytest.mark.parametrize(("location", "name"), [("inbox", "sales"), ("inbox/**/*.csv", None)])
def test_a_source_reads_a_tree_of_daily_files_as_one_table(shop, location, name):
    shop.add_source("sales", location, as_table=name)
    shop.synchronize("sales").include("*").commit()
    shop.schedule("load", "transfer", name="sales")
    run_elsewhere(shop, "load")
    Path("inbox/2026/03").mkdir(parents=True)
    Path("inbox/2026/03/02.csv").write_text("id,amount\n3,9\n")
    Path("inbox/1.csv").write_text("id,amount\n1,6\n")
    run_elsewhere(shop, "load")
    assert (list(shop), amounts(shop)) == (["sales"], [6, 9])

    for file in Path("inbox").rglob("*.csv"):
        file.unlink()
    assert "No data files" in shop.run_task("load").summary
    assert amounts(shop) == [6, 9]


def write_setup(name, *calls):
    Path("setup").mkdir(exist_ok=True)
    Path("setup", f"{name}.json").write_text(json.dumps(calls))


def test_set_up_scripts_build_a_product_once_in_each_realm(shop, realm, tmp_path):
    rows = {"method": "LoadTable", "name": "rates", "data": "inbox"}
    write_setup("9-tables", rows, {"method": "Subscribe", "package": "feed"})
    write_setup(
        "10-pipelines",
        {"method": "AddPipeline", "name": "copy", "entities": "sales", "target": "all_sales"},
        {"method": "AddTrigger", "name": "fresh", "pipeline": "copy", "onVersion": True},
    )
    for each in (realm, Realm.init(tmp_path / "second")):
        each.project("shop", create=True).run_script([LOAD, PUBLISH])
        mart = each.project("mart", create=True)
        assert "Would run 2" in mart.set_up("setup", dry_run=True).summary
        assert mart.set_up("setup").notes == [
            "9-tables.json: 2 calls",
            "10-pipelines.json: 2 calls",
        ]
        assert each.sync().ok
        assert amounts(mart, "all_sales") == amounts(mart, "rates") == [5, 7]
        mart.drop_table("rates")
        assert "already run every" in mart.set_up("setup").summary
        assert "rates" not in mart


def test_set_up_goes_on_from_the_call_that_failed_and_refuses_changed_history(shop):
    double = {"method": "UpdateRows", "table": "sales", "where": "true"}
    double["columns"] = {"amount": "amount * 2"}
    write_setup("2", LOAD, double, {"method": "AddCheck", "table": "sale", "unique": "id"})
    with pytest.raises(InjectlabError, match=r'"2\.json": Call 3'):
        shop.set_up("setup")
    mended = LOAD, double, {"method": "AddCheck", "table": "sales", "unique": "id"}
    write_setup("2", *mended)
    assert shop.set_up("setup").notes == ["2.json: 1 call"]
    assert amounts(shop) == [10, 14]

    write_setup("2", *mended, double)
    with pytest.raises(RefusedError, match="changed after it ran"):
        shop.set_up("setup")
    write_setup("2", *mended)
    write_setup("1", double)
    with pytest.raises(RefusedError, match="sorts before"):
        shop.set_up("setup")
    assert amounts(shop) == [10, 14]


def test_the_magics_set_up_and_schedule_a_job(shell, realm, hook):
    Path("1.csv").write_text("amount\n4\n")
    write_setup("1", {"method": "SaveScript", "name": "nightly", "calls": [PUBLISH]})
    for line in [
        "%project shop",
        "%set_up setup",
        '%schedule load load_table name=sales data=1.csv --cron "0 2 * * *"',
        "%schedule nightly run_script calls=nightly",
        "%run_task load",
        "%run_task nightly",
        "%set_freshness feed 0.0001s",
        f"%add_alert ops {hook.url}/in",
        "%alerts",
        "%sync",
        "%problems",
        "%drop_alert ops",
    ]:
        shell(line)
    assert amounts(realm.package("feed")) == [4]
    assert ['"feed" is late' in posted["message"] for posted in hook.received] == [True]
