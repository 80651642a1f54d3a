import os
import shutil

import psutil
import pytest

from injectlab import Realm
from injectlab.errors import InputError, NotFoundError, RefusedError
from injectlab.store.realm import copy_project
from tests.flows.distribution.stages import ProjectStage, deals, workspace
from tests.maintenance.helpers import (
    NONE,
    before_call,
    collected,
    mark,
    parquet_files,
    publish,
    rows,
)
from tests.maintenance.processes import child
from tests.maintenance.test_kills import work
from tests.maintenance.workload import Lab


def restored(realm, folder):
    assert realm.backup(folder / "backup").ok
    assert Realm.restore(folder / "backup", folder / "restored").ok
    return Realm(folder / "restored")


def test_a_restored_realm_has_everything_and_works(realm, source, user, tmp_path):
    user.inject("p@1")
    user.derive("t", rank="rank() over (order by id)")
    user.save_script("hello", [{"method": "tables"}], share=True)
    realm.gc(NONE)
    realm.yank("p@3", "wrong")
    again, before = restored(realm, tmp_path), [realm.versions("p"), realm.consumers("p")]
    frame = user["t"].collect()
    shutil.rmtree(realm.path)

    assert again.versions("p").equals(before[0]) and again.consumers("p").equals(before[1])
    assert again.project("user")["t"].collect().equals(frame)
    assert again.project("user").scripts()["name"].to_list() == ["hello"]
    assert again.doctor(dry_run=True).details.rows() == []
    publish(again.project("source"), 4)
    again.project("user").refresh()
    again.gc(NONE)
    assert collected(again) == [1, 2, 3] and mark(again.project("user")["t"]) == 4


def test_distribution_goes_on_after_a_restore(realm, tmp_path):
    stage = ProjectStage(realm)
    stage.put("deal", deals(("acme", 1, 10), ("zeta", 2, 20)))
    workspace(realm, stage, "acme")
    again = restored(realm, tmp_path)
    again.distribute()
    assert again.project("acme")["deal"].collect().rows() == [(1, 10)]
    assert again.doctor(dry_run=True).details.rows() == []


def test_many_projects_take_few_open_files(realm, tmp_path, monkeypatch):
    for number in range(30):
        realm.project(f"p{number}", create=True)
    counts = [psutil.Process().num_fds()]
    before_call(
        monkeypatch, copy_project, "read_items", lambda: counts.append(psutil.Process().num_fds())
    )
    realm.backup(tmp_path / "backup")
    assert counts[1] - counts[0] < 10 and not list(realm.path.rglob("*.lease"))


def test_deleted_and_remade_names_are_as_they_were(realm, source, user, tmp_path):
    user.inject("p")
    realm.delete_package("p", force=True)
    publish(realm.project("other", create=True), 9)
    publish(realm.project("doomed", create=True), 5, package="q")
    user.inject("q", prefix="q_")
    realm.delete_project("doomed", force=True)
    realm.project("doomed", create=True)

    again = restored(realm, tmp_path)
    assert list(again.project("user")) == ["t"] and mark(again.project("user")["t"]) == 3
    assert again.package("p").version == 4 and mark(again.package("p")["t"]) == 9


def test_backups_of_a_busy_realm_are_each_of_one_moment(tmp_path):
    lab, seen = Lab(tmp_path / "realm"), []
    with child(work, lab.realm.path, lab.set_up(), 0) as (process, pipe):
        for number in range(8):
            while pipe.recv()[1] != "load" or pipe.poll():
                pass
            assert lab.realm.backup(tmp_path / f"{number}").ok
            copy = Lab(tmp_path / f"{number}")
            assert copy.realm.doctor().ok
            seen.append(copy.observe())
        assert process.is_alive()
    for model in seen:
        assert model.source >= model.package >= model.refresher >= model.source - 1
    assert seen[-1].source > seen[0].source


def test_what_happens_during_a_backup_does_not_reach_it(realm, source, user, tmp_path, monkeypatch):
    def meanwhile():
        publish(source, 4)
        user.refresh()
        realm.gc(NONE)

    realm.project("another", create=True)  # So that the source's lease is a link to another's.
    user.inject("p")
    before_call(monkeypatch, copy_project, "copy_file", meanwhile)
    again = restored(realm, tmp_path)
    assert again.package("p").version == mark(again.project("user")["t"]) == 3
    assert collected(again) == [1, 2]


def test_a_project_that_is_deleted_during_a_backup_is_deleted_in_it(
    realm, source, user, tmp_path, monkeypatch
):
    user.inject("p")
    delete = lambda: realm.delete_project("source", force=True)  # noqa: E731
    before_call(monkeypatch, copy_project, "copy_file", delete)
    again = restored(realm, tmp_path)
    assert again.projects()["name"].to_list() == ["user"] and not list(again.project("user"))


def test_silent_damage_is_reported_and_not_copied(realm, source, tmp_path, cli):
    path = parquet_files(realm)[0]
    stamps = path.stat()
    path.chmod(0o600)
    path.write_bytes(path.read_bytes()[::-1])
    os.utime(path, ns=(stamps.st_atime_ns, stamps.st_mtime_ns))
    (realm.path / "budget.xlsx").touch()
    code, out, _ = cli("backup", tmp_path / "backup")
    assert code == 1 and path.name in out and "budget.xlsx" in out
    assert len(parquet_files(Realm(tmp_path / "backup"))) == 2


def test_nothing_is_overwritten_and_no_half_is_left(realm, source, tmp_path, monkeypatch, cli):
    def interrupt():
        raise KeyboardInterrupt

    with pytest.raises(InputError, match="inside"):
        realm.backup(realm.path / "backup")
    with pytest.raises(NotFoundError, match="No backup"):
        Realm.restore(tmp_path / "nothing", tmp_path / "new")
    before_call(monkeypatch, copy_project, "commit_full_state", interrupt)
    assert cli("backup", tmp_path / "backup")[0] == 130
    assert [path.name for path in tmp_path.iterdir()] == ["realm"]
    realm.backup(tmp_path / "backup")
    code, _, err = cli("restore", tmp_path / "backup", realm.path)
    assert code == 1 and "never overwritten" in err


@pytest.mark.parametrize("carry", [shutil.move, shutil.copytree, "without stamps"])
def test_a_moved_or_copied_realm_opens(realm, source, user, tmp_path, carry):
    user.inject("p@1")
    if carry == "without stamps":
        shutil.copytree(realm.path, tmp_path / "new", copy_function=shutil.copyfile)
    else:
        carry(realm.path, tmp_path / "new")
    there = Realm(tmp_path / "new")
    assert mark(there.project("user")["t"]) == 1 and there.package("p").status == "online"
    assert there.doctor().ok and there.doctor().details.is_empty()
    there.delete_project("source", force=True)
    assert not realm.path.exists() or mark(user["t"]) == 1


def test_one_project_is_copied_back(realm, source, user, tmp_path):
    user.inject("p@2")
    realm.backup(tmp_path / "backup")
    publish(source, 4)
    source.drop_table("t", force=True)
    (folder,) = realm.path.glob("projects/*/source")
    shutil.rmtree(folder)
    shutil.copytree(tmp_path / "backup" / folder.relative_to(realm.path), folder)
    again = Realm(realm.path)
    assert "p@4" in again.rejoin().notes[0]
    assert again.package("p").status == "online" and mark(again.project("user")["t"]) == 2
    assert again.doctor(dry_run=True).details.rows() == []


class TestBesideASharedHub:
    @pytest.fixture
    def realm(self, hub, tmp_path):
        return Realm(tmp_path / "realm", hub)

    @pytest.fixture
    def abroad(self, hub, tmp_path):
        return Realm(tmp_path / "abroad", hub).project("abroad", create=True)

    def test_gc_heeds_the_pins_of_other_realms(self, realm, source, abroad):
        abroad.inject("p@1")
        realm.gc(NONE)
        assert collected(realm) == [2] and mark(abroad["t"]) == 1
        if uploads := realm._store.uploads:
            assert uploads.ids(source._open.ref.id) == [p.stem for p in parquet_files(realm)]

    @pytest.mark.parametrize("hub", ["s3", "service"], indirect=True)
    def test_doctor_sends_again_what_a_bucket_has_lost(self, realm, source, abroad):
        realm._store.uploads.remove(source._open.ref.id, [parquet_files(realm)[0].stem])
        assert realm.doctor().details["mended"].to_list() == [True]
        there = Realm(abroad._open.realm.root)
        assert [mark(there.package(f"p@{number}")["t"]) for number in (1, 2, 3)] == [1, 2, 3]

    def test_a_trial_restore_disturbs_nobody(self, realm, source, abroad, tmp_path):
        abroad.inject("p@1")
        trial = restored(realm, tmp_path)
        assert mark(trial.package("p@2")["t"]) == 2
        trial.delete_project("source", force=True)
        assert mark(abroad["t"]) == 1 and realm.package("p").status == "online"

    def test_rejoining_a_hub_that_has_moved_on(self, realm, source, user, abroad, tmp_path):
        publish(abroad, 7, package="foreign")
        user.inject("foreign")
        again = restored(realm, tmp_path)
        publish(source, 4, 5)
        abroad.inject("p", prefix="p_")
        user.detach_all_tables()
        realm.gc(NONE)
        shutil.rmtree(realm.path)

        lost = 'Made or amended after the backup, and lost: "p@4", "p@5".'
        assert again.rejoin().notes == [lost]
        assert again.consumers("foreign")["project"].to_list() == ["user"]
        assert mark(again.project("user")["t"]) == 7 and abroad.deps()["changed"].item()
        abroad.refresh()
        assert mark(abroad["p_t"]) == 3
        publish(again.project("source"), 6)
        assert again.package("p").version == 6 and again.rejoin().notes == []
        assert again.doctor(dry_run=True).details.rows() == []

    def test_an_older_plain_copy_cannot_collect_until_it_rejoins(
        self, realm, source, abroad, tmp_path
    ):
        shutil.copytree(realm.path, tmp_path / "copy")
        publish(source, 4)
        shutil.rmtree(realm.path)
        copy = Realm(tmp_path / "copy")
        with pytest.raises(RefusedError, match="rejoin"):
            copy.gc(NONE)
        assert "%rejoin" in copy.doctor().details["next_step"][0]
        copy.rejoin()
        copy.gc(NONE)
        assert collected(copy) == [1, 2, 4] and mark(copy.package("p")["t"]) == 3

    def test_two_versions_of_one_number_are_refused(self, realm, source, tmp_path):
        again = restored(realm, tmp_path)
        publish(source, 4)
        publish(again.project("source"), 44)
        shutil.rmtree(realm.path)
        with pytest.raises(RefusedError, match="both here"):
            again.rejoin()


def test_a_copy_cannot_take_the_place_of_a_living_original(tmp_path):
    realm = Realm(tmp_path / "realm", tmp_path / "hub")
    realm.project("source", create=True).load_table("t", rows(1))
    again = restored(realm, tmp_path)
    with pytest.raises(RefusedError, match="original is still at"):
        again.rejoin()
    shutil.copytree(realm.path, tmp_path / "copy")
    with pytest.raises(RefusedError, match="is a copy of"):
        Realm(tmp_path / "copy").gc(NONE)
