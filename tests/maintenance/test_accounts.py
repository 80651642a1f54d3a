"""Clean-up and administration among real Unix users. The test itself is root."""

import os
import subprocess

import pytest

from injectlab import Realm
from injectlab.errors import AccessError, InputError
from tests.maintenance.helpers import collected

OPEN = """
from datetime import timedelta
realm, NONE = Realm(folder / name), timedelta(0)
def publish(project, number, **choices):
    project = realm.project(project, create=True)
    project.load_table("t", pl.DataFrame({"mark": [number]}))
    project.create_package("p", **choices)
def read(project):
    return realm.project(project)["t"].collect().item()
"""


def enter(people, name):
    for person in vars(people).values():
        person(OPEN, name=name)


@pytest.fixture
def shared(people, lab_folder):
    """Alice has shared three versions with Bob and Carol. Bob has pinned the first."""
    realm = Realm.init(lab_folder / "realm", shared=True)
    enter(people, "realm")
    people.alice("for number in (1, 2, 3): publish('source', number, share_with=[bob, carol])")
    people.bob("realm.project('user', create=True).inject('p@1')")
    return realm


def test_gc_heeds_the_pins_of_others_and_only_the_two_ends_can_unpin(shared, people):
    assert "Nothing" in people.bob("realm.gc(NONE)")
    people.alice("realm.gc(NONE)")
    assert collected(shared) == [2] and people.bob("read('user')") == 1
    holders = people.alice("realm.usage().filter(why='pinned')['held_by'].to_list()")
    assert holders == [[f"{people.bob.name}/user"]]
    for attempt in ("unpin('p', f'{bob}/user', force=True)", "retention('p', 5)", "backup('copy')"):
        with pytest.raises(AccessError):
            people.carol(f"realm.{attempt}")
    people.alice("realm.unpin('p', f'{bob}/user', force=True)\nrealm.gc(NONE)")
    assert collected(shared) == [1, 2]
    people.bob("realm.project('user').refresh()")
    assert people.bob("read('user')") == 3
    for person in (people.alice, people.bob):
        assert person("realm.doctor(dry_run=True).details.rows()") == []


def test_a_transfer_hands_over_the_files_too(shared, people):
    alice, bob, carol = people.alice, people.bob, people.carol
    with pytest.raises(AccessError, match="root"):
        alice("realm.transfer_project('source', carol)")
    with pytest.raises(InputError, match="No Unix user"):
        shared.transfer_project(f"{alice.name}/source", "nobody-at-all")
    bob("frame = realm.project('user')['t']")
    shared.transfer_project(f"{alice.name}/source", carol.name)
    assert bob("frame") == {"mark": [1]} and bob("read('user')") == 1
    with pytest.raises(AccessError):
        alice("realm.package('p')")
    with pytest.raises(AccessError):
        alice("publish('source', 0)")
    carol("publish('source', 4)\nrealm.gc(NONE)")
    assert collected(shared) == [2, 3]

    notes = shared.transfer_project(f"{bob.name}/user", alice.name).notes
    assert "cannot read" in notes[0]
    carol("realm.share_package('p', alice)")
    alice("realm.project('user').refresh()")
    assert alice("read('user')") == 4 and shared.consumers("p")["version"].to_list() == [4]
    assert shared.doctor(dry_run=True).details.rows() == []


def test_a_restored_realm_keeps_users_apart(shared, people, lab_folder):
    people.bob("realm.project('user').save_script('s', [{'method': 'tables'}], share=True)")
    shared.backup(lab_folder / "backup")
    assert not people.bob("os.access(folder / 'backup', os.X_OK)")
    Realm.restore(lab_folder / "backup", lab_folder / "restored")
    enter(people, "restored")
    with pytest.raises(AccessError):
        people.mallory("realm.package('p')")
    with pytest.raises(AccessError):
        people.bob("realm.project(f'{alice}/source')")
    assert people.bob("read('user')") == 1
    people.alice("publish('source', 4)")
    people.bob("mine = realm.project('user')\nmine.refresh()\nmine.drop_script('s', shared=True)")
    assert people.bob("read('user')") == 4
    assert Realm(lab_folder / "restored").doctor(dry_run=True).details.rows() == []


@pytest.mark.parametrize("other_commits", range(3))
def test_audiences_and_memory_maps_can_change_after_a_restore(people, lab_folder, other_commits):
    """A restored log is numbered anew, and its files have root's group."""
    realm = Realm.init(lab_folder / "realm", shared=True)
    enter(people, "realm")
    people.alice("publish('source', 1, share_with=bob)\nrealm.share_package('p', [bob, carol])")
    realm.backup(lab_folder / "backup")
    Realm.restore(lab_folder / "backup", lab_folder / "restored")
    enter(people, "restored")
    (path,) = people.alice("realm.project('source').files('t')")
    for number in range(other_commits):
        people.alice("realm.describe_package('p', text)", text=f"Edit {number}")

    people.alice("realm.share_package('p', bob)")

    assert not people.carol("os.access(path, os.R_OK)", path=path)
    assert "Wrote Arrow caches" in people.alice("str(realm.add_memory_map('p'))")


def test_root_closes_what_was_opened_by_hand(shared, people):
    (path, *_) = shared.path.glob("projects/*/source/data/*.parquet")
    os.removexattr(path, "system.posix_acl_access")
    path.chmod(0o444)
    assert people.mallory("os.access(path, os.R_OK)", path=path)
    assert shared.doctor().details["mended"].to_list() == [True]
    assert not people.mallory("os.access(path, os.R_OK)") and people.bob("read('user')") == 1


def test_doctor_gives_a_copy_by_root_back_to_its_owners(shared, people, lab_folder):
    subprocess.run(["cp", "-r", shared.path, lab_folder / "copy"], check=True)
    copy = Realm(lab_folder / "copy")
    enter(people, "copy")
    assert "cannot open" in repr(copy.doctor(dry_run=True))
    assert not people.alice("realm.doctor().ok")
    assert copy.doctor().ok and copy.doctor().details.is_empty()
    assert people.bob("read('user')") == 1
    people.alice("publish('source', 4)")
    people.bob("realm.project('user').refresh()")
    assert people.bob("read('user')") == 4


def test_doctor_tells_of_owners_who_cannot_reach_their_projects(shared, people, lab_folder):
    def problems(realm):
        found = realm.doctor()
        assert not found.ok
        return " ".join(found.details.filter(mended=False)["problem"])

    (lab_folder / "closed").mkdir(mode=0o700)
    subprocess.run(["cp", "-a", shared.path, lab_folder / "closed"], check=True)
    assert "closed to them" in problems(Realm(lab_folder / "closed" / "realm"))

    home = shared.path / "projects" / people.alice.name
    subprocess.run(["chown", "-R", people.carol.name, home], check=True)
    assert f"belongs to {people.carol.name}" in problems(Realm(shared.path))

    (lab_folder / "private").mkdir()
    os.chown(lab_folder / "private", people.bob.uid, -1)
    people.bob("Realm(folder / 'private').project('p', create=True)")
    subprocess.run(["cp", "-r", lab_folder / "private", lab_folder / "taken"], check=True)
    assert "belongs to root" in problems(Realm(lab_folder / "taken"))
