import errno
from datetime import UTC, datetime, timedelta

import pytest

from injectlab import Realm
from injectlab.store.backends.local import Folder
from injectlab.store.realm.change_token import change_token
from injectlab.tables import last_use

START = datetime(2026, 3, 1, tzinfo=UTC)


@pytest.fixture(params=["folder", "s3"])
def realm(request, tmp_path):
    return Realm(
        tmp_path / "realm", request.getfixturevalue("s3") if request.param == "s3" else None
    )


@pytest.fixture
def at(monkeypatch):
    def set_clock(minutes):
        monkeypatch.setattr(last_use, "now", lambda: START + timedelta(minutes=minutes))

    set_clock(0)
    return set_clock


def used(realm, package="core"):
    times = realm.consumers(package).select("project", "last_used").rows()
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


def test_a_removed_pin_records_no_use(realm, team, at):
    realm.unpin("core", "team", force=True)
    team["sales"]
    objects = realm._store.hub.objects
    (pin,) = objects.names("packages/core/pins")
    assert objects.names(f"packages/core/pins/{pin}") == ["released"]


@pytest.mark.parametrize("realm", ["folder"], indirect=True)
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
