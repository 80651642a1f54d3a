import errno
from datetime import UTC, datetime, timedelta

import pytest

from injectlab import Realm
from injectlab.store.backends.local import Folder
from injectlab.store.realm.change_token import change_token
from injectlab.tables import last_use

START = datetime(2026, 3, 1, tzinfo=UTC)


@pytest.fixture
def realm(tmp_path, hub):
    return Realm(tmp_path / "realm", hub)


@pytest.fixture
def at(monkeypatch):
    def set_clock(minutes):
        monkeypatch.setattr(last_use, "now", lambda: START + timedelta(minutes=minutes))

    set_clock(0)
    return set_clock


def used(realm, package="core"):
    times = realm.consumers(package).select("project", "last_used").rows()
    assert len(dict(times)) == len(set(times))
    return {name: time and (time - START) // timedelta(minutes=1) for name, time in times}


def test_a_read_is_recorded_at_most_once_an_hour_and_wakes_nobody(realm, team, at):
    token = change_token(realm._store)
    team.tables(), team.deps(), realm.verify_package("core")
    assert used(realm) == {"team": None}
    team["sales"]
    at(59)
    team["sales"], team.query("SELECT * FROM shops")
    assert used(realm) == {"team": 0}
    at(61)
    team.query("SELECT * FROM shops")
    assert used(realm) == {"team": 61}
    assert change_token(realm._store) == token


def test_a_read_through_a_compound_package_counts_for_its_reader(realm, team, at):
    team.create_package("bundle")
    last = realm.project("last", create=True)
    last.inject("bundle")
    last["sales"]
    assert (used(realm), used(realm, "bundle")) == ({"team": None, "last": 0}, {"last": 0})


def test_a_refresh_keeps_the_time(realm, retail, team, sales, at):
    team["sales"]
    at(600)
    retail.load_table("sales", sales.head(1), mode="replace")
    retail.create_package("core")
    team.refresh()
    assert realm.consumers("core@2").height == 1 and used(realm) == {"team": 0}


def test_a_read_with_no_project_counts_for_pins_that_keep_that_version(realm, retail, team, at):
    retail.create_package("core", ["sales"])
    realm.package("core@1")["sales"]
    realm.project("audit", create=True).keep("core@1")
    realm.project("later", create=True).keep("core@2")
    assert used(realm) == {"team": None, "audit": None, "later": None}
    realm.package_query("core@1", "SELECT * FROM sales")
    at(5)
    realm.package("core@2").duckdb_views()
    assert used(realm) == {"team": None, "audit": 0, "later": 5}


def test_pins_that_only_pass_data_on_show_their_readers_time(realm, team, at):
    team.create_package("bundle")
    team.detach_package("core")
    realm.switch("live", "core")
    for minutes, (name, package) in enumerate([("first", "live"), ("second", "bundle")]):
        at(minutes)
        (reader := realm.project(name, create=True)).inject(package)
        reader.files("sales")
    assert used(realm) == {"first": 0, "live (container)": 0, "second": 1, "team": 1}


def test_a_subscription_shows_its_last_import(realm, retail, at):
    mart = realm.project("mart", create=True)
    mart.subscribe("core")
    mart.add_pipeline("copy", ["shops"])
    mart.sync()
    assert used(realm) == {"mart": 0}
    at(600)
    retail.create_package("core", ["shops"])
    mart.sync()
    assert used(realm) == used(realm, "core@2") == {"mart": 0}
    at(1200)
    retail.load_table("shops", retail["shops"], mode="append")
    retail.create_package("core")
    mart.sync()
    assert used(realm) == {"mart": 1200}


@pytest.mark.parametrize("hub", ["folder", "s3"], indirect=True)
def test_a_removed_pin_records_no_use(realm, team, at):
    realm.unpin("core", "team", force=True)
    team["sales"]
    objects = realm._store.hub.objects
    (pin,) = objects.names("packages/core/pins")
    assert objects.names(f"packages/core/pins/{pin}") == ["released"]


@pytest.mark.parametrize("hub", ["folder"], indirect=True)
def test_neither_a_read_only_hub_nor_an_emptied_record_matters(
    realm, team, at, tmp_path, monkeypatch
):
    team["sales"]
    (record,) = tmp_path.rglob("used")
    record.write_bytes(b"")
    assert used(realm) == {"team": None}

    def refuse(*_, **__):
        raise OSError(errno.EROFS, "Read-only file system")

    at(61)
    monkeypatch.setattr(Folder, "replace", refuse)
    assert team["sales"].collect().height == 3
