import errno
import os
import shutil

import pytest

from injectlab import Realm
from injectlab.maintenance.gc.command import condemn
from injectlab.sharing.hub_sync import HubSync
from tests.maintenance.helpers import NONE, mark, parquet_files, publish


def the(realm, pattern):
    return sorted(realm.path.glob(pattern))[-1]


def lose_the_pin(realm, source, user):
    shutil.rmtree(the(realm, "hub/packages/p/pins/*"))


def damage_the_pin(realm, source, user):
    the(realm, "hub/packages/p/pins/*/held").write_text("{")


def lose_the_hubs_news(realm, source, user):
    the(realm, "hub/packages/p/state/[0-9]").unlink()


def lose_the_marker(realm, source, user):
    the(realm, "projects/*/source/data/*.id").unlink()


def open_a_record(realm, source, user):
    the(realm, "projects/*/source/log/1").chmod(0o666)


def touch_a_file(realm, source, user):
    parquet_files(realm)[0].touch()


def stop_a_gc(realm, source, user):
    source._open.change(lambda draft: condemn(draft, [realm.package("p@2").ref]))


def stop_an_injection(realm, source, user):
    other = realm.project("other", create=True)._open
    with pytest.MonkeyPatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(HubSync, "abandon", lambda *_: None)
        patch.setattr("injectlab.store.log.state.State.as_commit", lambda *_: 1 / 0)
        realm.project(other.name).inject("p@2")


@pytest.mark.parametrize(
    ("harm", "check", "words"),
    [
        (lose_the_pin, "pins", "lacks its pin on p@1"),
        (damage_the_pin, "pins", "lacks its pin on p@1"),
        (lose_the_hubs_news, "hub", "outdated record"),
        (lose_the_marker, "records", "missing"),
        (open_a_record, "permissions", "log/1"),
        (touch_a_file, "data", "time stamps"),
        (stop_a_gc, "hub", "interrupted gc"),
        (stop_an_injection, "pins", "left a pin on p@2"),
    ],
)
def test_mends_what_is_safe(realm, source, user, harm, check, words):
    user.inject("p@1")
    assert "all is well" in realm.doctor().summary
    harm(realm, source, user)
    for _ in range(2):
        seen = Realm(realm.path).doctor(dry_run=True)
        assert (
            not seen.ok and words in seen.details.filter(check=check)["problem"].str.join().item()
        )
    assert realm.doctor().ok and realm.doctor().details.rows() == []
    realm.gc(NONE)
    assert mark(user["t"]) == 1 and len(parquet_files(realm)) == 2


def test_finds_silent_damage_and_leaves_it_alone(realm, source, cli):
    path = parquet_files(realm)[0]
    stamps, damaged = path.stat(), path.read_bytes()[::-1]
    path.chmod(0o600)
    path.write_bytes(damaged)
    os.utime(path, ns=(stamps.st_atime_ns, stamps.st_mtime_ns))
    assert cli("doctor", "--no-deep")[0] == 0
    code, out, _ = cli("doctor", "--json")
    assert code == 1 and path.name in out and path.read_bytes() == damaged


@pytest.mark.parametrize(
    "pattern",
    ["projects/*/source/log/7", "hub/packages/p/versions/2", "hub/packages/p/state/[0-9]"],
)
def test_names_a_damaged_record_and_goes_on(realm, source, user, pattern):
    user.inject("p@1")
    (path := the(realm, pattern)).write_text("{")
    found = Realm(realm.path).doctor()
    assert not found.ok and found.details["problem"].str.contains(str(path), literal=True).any()


def test_leaves_decisions_to_people(realm, source, user):
    publish(realm.project("lost", create=True), 1, package="q")
    user.inject("p@1")
    for name in ("user", "lost"):
        shutil.rmtree(the(realm, f"projects/*/{name}"))
    steps = realm.doctor().details["next_step"]
    assert "%unpin p@1 user" in steps[0] and "%delete_package q" in steps[1]
    assert realm.consumers("p").height == 1


def test_does_not_undo_an_owners_unpin(realm, source, user):
    user.inject("p@1")
    realm.unpin("p", "user", force=True)
    assert "%refresh" in realm.doctor().details["next_step"].item()
    assert realm.consumers("p").is_empty()


def test_a_hub_that_is_down_is_reported(realm, source):
    (realm.path / "hub").rename(realm.path / "away")
    assert "cannot be reached" in realm.doctor().details.filter(check="hub")["problem"].item()


def test_a_file_system_without_links_or_locks_is_reported(realm, monkeypatch):
    def refuse(*_):
        raise OSError(errno.EPERM, "not here")

    monkeypatch.setattr("os.link", refuse)
    monkeypatch.setattr("fcntl.flock", lambda *_: None)
    problems = realm.doctor().details["problem"].to_list()
    assert problems == ["It has no hard links: not here.", "It has no file locks."]


def test_a_consumer_learns_who_can_restore_a_lost_version(tmp_path):
    realm, far = (Realm.init(tmp_path / name, hub=tmp_path / "hub") for name in ("near", "far"))
    publish(source := realm.project("source", create=True), 1, 2)
    (team := far.project("team", create=True)).inject("p@1")
    (tmp_path / "hub/packages/p/versions/1").unlink()
    found = far.doctor()
    problem, step = found.details.select("problem", "next_step").row(0)
    assert not found.ok and "lacks the record of p@1" in problem
    assert f"Ask {source._open.ref.owner} to run %doctor" in step and '"source"' in step
    assert realm.doctor().ok
    assert far.doctor().details.rows() == [] and mark(team["t"]) == 1


def test_a_lost_version_is_restored_before_its_consumers_are_checked(realm, source):
    realm.project("early", create=True).inject("p@1")
    the(realm, "hub/packages/p/versions/1").unlink()
    assert realm.doctor().details["mended"].to_list() == [True]
