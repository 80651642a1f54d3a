import getpass
import itertools

import pytest

from injectlab import Realm
from injectlab.errors import AccessError, InputError, NotFoundError, RefusedError
from tests.maintenance.helpers import NONE, collected, mark, publish, rows
from tests.maintenance.processes import child, die_at_step, drain

ME = getpass.getuser()


@pytest.fixture
def bobs(realm, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setenv("JUPYTERHUB_USER", "bob")
        return Realm(realm.path)


def test_packages_consumers_and_pins_go_along(realm, source, user, bobs, cli):
    publish(realm.project("above", create=True), 8, package="above")
    source.inject("above", prefix="above_")
    user.inject("p@1")
    taken = user["t"]
    assert cli("transfer-project", "source", "bob")[0] == 3
    assert cli("transfer-project", "source", "bob", "--yes")[0] == 0

    assert mark(taken) == mark(user["t"]) == 1
    assert realm.package("p").source == "bob/source" and realm.package("p").status == "online"
    assert realm.consumers("above")["project"].to_list() == ["bob/source"]
    assert realm.consumers("p")["project"].to_list() == ["user"]
    with pytest.raises(NotFoundError):
        source.load_table("t", rows(0))
    assert bobs.gc().summary == "Nothing to free."
    bobs.project("source").load_table("t", rows(4))
    bobs.project("source").create_package("p", tables="t")
    bobs.gc(NONE)
    assert collected(realm) == [2, 3]
    assert realm.doctor(dry_run=True).details.rows() == []
    assert not list(realm.project("source", create=True))
    realm.gc(NONE)
    user.refresh()
    assert mark(user["t"]) == 4


def test_a_name_that_is_taken_needs_another(realm, source, bobs):
    bobs.project("Source", create=True)
    with pytest.raises(RefusedError, match="rename"):
        realm.transfer_project("source", "bob")
    with pytest.raises(InputError, match="user"):
        realm.transfer_project("source", "../bob")
    with pytest.raises(NotFoundError, match="Did you mean"):
        realm.transfer_project("sorce", "bob")
    realm.transfer_project("source", "bob", rename="inherited")
    assert mark(bobs.project("inherited")["t"]) == 3
    realm.transfer_project("bob/inherited", ME, rename="source")
    assert realm.package("p").source == "source" and realm.verify_package("p@1", deep=True).ok


def test_a_write_that_races_it_is_refused_and_not_lost_unseen(realm, source, bobs):
    with pytest.raises(NotFoundError), source.transaction():
        source.load_table("late", rows(1))
        realm.transfer_project("source", "bob")
    assert list(bobs.project("source")) == ["t"]


def transfer(pipe, path, name, step):
    realm = Realm(path)
    die_at_step(step)
    realm.transfer_project(name, "bob")
    pipe.send("done")


def test_killed_at_any_step_it_harms_nobody_and_can_be_finished(realm, user, bobs):
    for step in itertools.count(1, 2):
        name = f"p{step}"
        publish(realm.project(name, create=True), step, package=name)
        user.inject(name)
        with child(transfer, realm.path, name, step) as (_, pipe):
            is_done = list(drain(pipe))
        assert mark(user["t"]) == step and realm.package(name).status == "online"
        if name in realm.projects()["name"]:
            realm.transfer_project(name, "bob")
        realm.gc(NONE)
        assert mark(bobs.project(name)["t"]) == mark(user["t"]) == step
        user.detach_all_tables()
        if is_done:
            break
    assert step > 10 and realm.doctor(dry_run=True).details.rows() == []


def test_under_one_uid_a_user_cannot_take_anothers_project(tmp_path, monkeypatch):
    Realm.init(tmp_path / "lab", shared=True)
    monkeypatch.setenv("JUPYTERHUB_USER", "student-1")
    publish(Realm(tmp_path / "lab").project("hw", create=True), 1)
    monkeypatch.setenv("JUPYTERHUB_USER", "student-2")
    with pytest.raises(AccessError, match="administrator"):
        Realm(tmp_path / "lab").transfer_project("student-1/hw", "student-2")
    assert "0 projects" in Realm(tmp_path / "lab").doctor().summary
    monkeypatch.delenv("JUPYTERHUB_USER")
    Realm(tmp_path / "lab").transfer_project("student-1/hw", "student-2")
    assert Realm(tmp_path / "lab").package("p").source == "student-2/hw"
