import time
from datetime import timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

import injectlab
from injectlab.errors import InputError, RefusedError, StorageError, UnreachableError
from injectlab.maintenance.gc import command
from injectlab.maintenance.gc.roots import add_to_ranges
from injectlab.store.files import disk_usage
from injectlab.store.log import leases
from tests.maintenance.helpers import (
    NONE,
    before_call,
    collected,
    mark,
    parquet_files,
    publish,
    rows,
)

MOMENT = timedelta(seconds=0.5)


def test_keeps_the_current_state_the_latest_version_and_what_is_pinned(realm, source, user):
    user.inject("p@1")
    source.load_table("t", rows(4))
    source.load_table("t", rows(5))
    assert "2 files, collecting 1 package version" in realm.gc(NONE).summary
    assert collected(realm) == [2] and len(parquet_files(realm)) == 3
    assert [mark(holder["t"]) for holder in (user, realm.package("p"), source)] == [1, 3, 5]
    assert realm.gc(NONE).summary == "Nothing to free."


def test_a_collected_version_says_so_and_takes_no_pin(realm, source, user):
    realm.gc(NONE)
    assert "collected" in realm.package("p@1").reason
    for attempt in (user.inject, user.keep, lambda ref: source.restore_table("t", ref)):
        with pytest.raises(RefusedError, match="collected"):
            attempt("p@1")


def test_a_dry_run_changes_nothing_and_says_the_same(realm, source):
    tree = sorted(realm.path.rglob("*"))
    planned = realm.gc(NONE, dry_run=True)
    assert sorted(realm.path.rglob("*")) == tree and planned.summary.startswith("Would free")
    assert planned.details.equals(realm.gc(NONE).details)


def test_by_default_nothing_goes_for_a_week(realm, source):
    done = realm.gc()
    assert done.summary == "Nothing to free." and "grace period" in done.notes[0]
    assert realm.gc(timedelta.max).summary == "Nothing to free."


@pytest.mark.parametrize("need", ["table", "version", "pin", "package"])
def test_grace_runs_from_the_end_of_the_need_and_not_from_a_files_age(realm, user, need):
    source = realm.project("source", create=True)
    source.load_table("t", rows(1))
    if need != "table":
        source.create_package("p")
        source.load_table("t", rows(2))
    if need == "pin":
        user.inject("p")
        source.create_package("p")
    (oldest, *_) = sorted(parquet_files(realm), key=lambda path: path.stat().st_ctime_ns)
    time.sleep(MOMENT.total_seconds())
    start = time.time()
    {
        "table": lambda: source.load_table("t", rows(2)),
        "version": lambda: source.create_package("p"),
        "pin": user.refresh,
        "package": lambda: realm.delete_package("p"),
    }[need]()
    realm.gc(timedelta(seconds=time.time() - start) + MOMENT * 0.9)
    assert oldest.exists()
    realm.gc(NONE)
    assert not oldest.exists()


def test_a_version_whose_files_are_needed_anyway_stays_whole(realm, source):
    source.load_table("t", rows(3), mode="append")
    source.create_package("p")
    realm.gc(NONE)
    assert collected(realm) == [1, 2] and mark(realm.package("p@3")["t"]) == 3


def test_pins_reach_through_compound_packages_and_containers(realm, source, user):
    user.inject("p")
    user.derive("t", rank="rank() over (order by id)")
    user.create_package("enriched")
    realm.switch("live", to="enriched")
    last = realm.project("last", create=True)
    last.inject("live")
    publish(source, 4)
    user.refresh()
    user.create_package("enriched")
    realm.switch("live", to="enriched")
    realm.gc(NONE)
    assert mark(last["t"]) == 3 and last["t"].collect()["rank"].to_list() == [1, 2, 3]
    last.refresh()
    realm.gc(NONE)
    assert collected(realm) == [1, 2, 3] and mark(last["t"]) == 4


def test_pins_outlast_a_rebuild_and_a_package_that_is_made_again(realm, source, user):
    user.inject("p")
    realm.delete_package("p", force=True)
    source.rebuild(force=True)
    publish(source, 9)
    realm.gc(NONE)
    assert mark(user["t"]) == 3 and len(parquet_files(realm)) == 2
    user.detach_package("p")
    realm.gc(NONE)
    assert len(parquet_files(realm)) == 1


def test_a_subscription_holds_the_versions_that_it_has_not_seen(realm, source, user):
    user.subscribe("p")
    publish(source, 4, 5)
    realm.gc(NONE)
    assert collected(realm) == [1, 2]


def test_a_dropped_table_is_freed_in_spite_of_pins(realm, retail, team):
    retail.drop_table("sales", force=True)
    realm.gc()
    assert len(parquet_files(realm)) == 2
    realm.gc(NONE)
    assert len(parquet_files(realm)) == 1 and team["shops"].collect().height == 2


def test_an_interrupted_deletion_of_a_project_is_finished(realm, source, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr("injectlab.sharing.delete.finish_deletion", lambda *_: None)
        realm.delete_project("source")
    assert realm.gc().details["files"].to_list() == [3] and not parquet_files(realm)


def test_only_the_callers_own_files_are_freed(realm, source, monkeypatch):
    monkeypatch.setenv("JUPYTERHUB_USER", "bob")
    assert injectlab.Realm(realm.path).gc(NONE).summary == "Nothing to free."


def test_arrow_caches_go_with_their_files_and_foreign_files_stay(realm, source):
    files = parquet_files(realm)
    for path in files:
        path.with_suffix(".arrow").write_bytes(b"cache")
        path.with_suffix(f".arrow.{path.stem[::-1]}").write_bytes(b"half a cache")
    (note := files[0].with_name("notes.txt")).write_text("mine")
    realm.gc(NONE)
    (left,) = parquet_files(realm)
    assert list(left.parent.glob("*.arrow*")) == [left.with_suffix(".arrow")] and note.exists()


def test_a_pin_that_cannot_be_read_stops_it(realm, source, user):
    user.inject("p@1")
    (pin,) = realm.path.glob("hub/packages/p/pins/*/held")
    pin.write_text("{")
    with pytest.raises(StorageError, match=pin.parent.name):
        realm.gc(NONE)
    assert len(parquet_files(realm)) == 3


def test_a_hub_that_is_down_stops_it(realm, source):
    (realm.path / "hub").rename(realm.path / "elsewhere")
    with pytest.raises(UnreachableError):
        realm.gc(NONE)
    assert len(parquet_files(realm)) == 3


@pytest.mark.parametrize("grace", [timedelta(seconds=-1), 7, "soon"])
def test_a_bad_grace_is_refused(realm, grace):
    with pytest.raises(InputError, match="grace"):
        realm.gc(grace)


def test_a_running_transaction_keeps_its_files_and_those_it_started_from(realm, source):
    with source.transaction():
        source.load_table("new", rows(7))
        realm.project("source").load_table("t", rows(4))
        realm.project("source").create_package("p")
        realm.gc(NONE)
        assert collected(realm) == [1, 2] and mark(source["new"]) == 7
    assert mark(source["new"]) == 7


@pytest.mark.parametrize("is_deleted_yet", [True, False])
def test_without_locks_a_swept_load_fails_and_is_not_acknowledged(
    realm, source, monkeypatch, is_deleted_yet
):
    monkeypatch.setattr(leases.fcntl, "flock", lambda *_: None)
    if not is_deleted_yet:
        monkeypatch.setattr(disk_usage, "remove", lambda _: None)
    with pytest.raises((RefusedError, StorageError)), source.transaction():
        source.load_table("new", rows(7))
        realm.gc(NONE)
    assert "new" not in source


def test_a_pin_that_comes_before_the_condemnation_is_seen(realm, source, user, monkeypatch):
    before_call(monkeypatch, command, "condemn", lambda: user.inject("p@1"))
    realm.gc(NONE)
    assert collected(realm) == [2] and mark(user["t"]) == 1
    realm.project("later", create=True).inject("p@1")


def test_a_pin_that_comes_after_the_last_look_is_refused(realm, source, user, monkeypatch):
    def inject():
        with pytest.raises(RefusedError, match="clean-up"):
            user.inject("p@1")

    before_call(monkeypatch, command, "add_to_ranges", inject)
    realm.gc(NONE)
    assert collected(realm) == [1, 2] and realm.consumers("p").is_empty()


def test_a_yank_after_the_last_look_saves_the_new_latest_version(realm, source, monkeypatch):
    before_call(monkeypatch, command, "add_to_ranges", lambda: realm.yank("p@3", "wrong"))
    realm.gc(NONE)
    assert collected(realm) == [1] and mark(realm.package("p")["t"]) == 2


def test_a_table_that_is_restored_just_before_keeps_its_file(realm, source, monkeypatch):
    other = realm.project("source")
    before_call(monkeypatch, command, "condemn", lambda: other.restore_table("t", "p@1"))
    realm.gc(NONE)
    assert collected(realm) == [2] and mark(source["t"]) == 1


def test_an_interrupted_gc_lifts_its_condemnation(realm, source, user, monkeypatch):
    def interrupt():
        raise KeyboardInterrupt

    before_call(monkeypatch, command, "add_to_ranges", interrupt)
    with pytest.raises(KeyboardInterrupt):
        realm.gc(NONE)
    user.inject("p@1")


def test_old_records_are_emptied_and_their_numbers_stay_taken(realm, source, monkeypatch):
    source.load_table("early", rows(0))
    publish(source, 4, 5)
    monkeypatch.setattr(command, "MIN_RECORD_AGE", NONE)
    realm.gc(NONE), realm.gc(NONE)
    (log,) = realm.path.glob("projects/*/source/log")
    sizes = {int(p.name): p.stat().st_size for p in log.glob("[0-9]*")}
    assert sorted(sizes) == list(range(1, len(sizes) + 1))
    assert sum(map(bool, sizes.values())) <= 4
    again = injectlab.Realm(realm.path)
    assert [mark(again.project("source")[name]) for name in ("early", "t")] == [0, 5]
    assert again.gc(timedelta(days=30)).summary == "Nothing to free."


@given(st.lists(st.sets(st.integers(1, 30))))
def test_runs_hold_exactly_the_numbers_put_in(batches):
    runs = ()
    for numbers in batches:
        runs = add_to_ranges(runs, numbers)
    everything = sorted(set().union(*batches))
    assert [n for first, last in runs for n in range(first, last + 1)] == everything
    assert len(runs) == sum(n - 1 not in everything for n in everything)


def test_magic_and_command_line(source, shell, cli):
    shell("%gc --grace 0 --dry-run")
    assert "Would free" in shell.out
    code, out, _ = cli("gc", "--grace", "0")
    assert code == 0 and "p@1" in out
