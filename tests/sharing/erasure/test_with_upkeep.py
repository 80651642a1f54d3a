"""Erasures together with earlier formats, backups, containers and changes of owner."""

import shutil
from concurrent.futures import ThreadPoolExecutor

import polars as pl

from injectlab import Realm
from injectlab.sharing.erasure import command
from tests.sharing.erasure.conftest import PERSON, WHERE, members, names
from tests.support.needs import ROOT
from tests.support.traces import traces


def unpack(sample, tmp_path, monkeypatch):
    monkeypatch.setenv("JUPYTERHUB_USER", "analyst")
    shutil.unpack_archive(ROOT / "tests/store/formats" / sample, tmp_path)
    return Realm()


def test_a_realm_of_format_1(tmp_path, monkeypatch):
    realm = unpack("format-1.zip", tmp_path, monkeypatch)

    realm.project("shop").erase("sales", "id = 2")

    for ref, ids in {"core@1": [1], "core@2": [1, 3], "live": [1], "onward": [1]}.items():
        assert realm.package(ref)["sales"].collect()["id"].to_list() == ids
        assert realm.verify_package(ref, deep=True).ok
    third = realm.project("third")["o_sales"]
    assert third.select("id", "twice", "rank", "score").collect().rows() == [(1, 5, 1, None)]
    assert realm.project("mart")["stg_sales"].collect()["id"].to_list() == [1]


def test_columns_that_0_1_put_on_the_wrong_rows_are_computed_again(tmp_path, monkeypatch):
    realm = unpack("wrong-columns.zip", tmp_path, monkeypatch)

    realm.project("shop").erase("plain", "run = 10")

    for name in "core", "onward":
        running = realm.package(name)["plain"].collect()["run"]
        assert running.to_list() == [200, 30, 600, 80, 1200, 150, 2000]


def test_a_restored_realm_does_not_bring_the_rows_back_to_its_hub(hub, tmp_path):
    realm, abroad = (Realm(tmp_path / name, hub) for name in ("realm", "abroad"))
    club = realm.project("club", create=True)
    club.load_table("members", members("ann", PERSON, "cy", "di"), key="id")
    club.create_package("club")
    realm.backup(tmp_path / "backup")
    club.erase("members", "id = 1")
    club.erase("members", WHERE)
    shutil.rmtree(realm.path)
    Realm.restore(tmp_path / "backup", tmp_path / "again")
    again = Realm(tmp_path / "again")

    notes = again.rejoin().notes

    assert "erased again" in notes[-1]
    assert names(again.project("club")["members"]) == ["cy", "di"]
    assert not traces(PERSON, again.path)
    again.project("club").create_package("club")
    assert names(abroad.package("club")["members"]) == ["cy", "di"]
    assert again.doctor().ok


def test_a_later_backup_and_a_container_have_the_amended_versions(realm, club, tmp_path):
    realm.switch("live", to="club@1")
    held = realm.package("live")

    club.erase("members", WHERE)

    assert names(held["members"]) == ["ann", "cy"]
    assert realm.backup(tmp_path / "backup").ok
    assert not traces(PERSON, tmp_path)
    Realm.restore(tmp_path / "backup", tmp_path / "again")
    again = Realm(tmp_path / "again")
    assert names(again.package("live")["members"]) == ["ann", "cy"]
    again.project("club").restore_table("members", "club@1")
    assert names(again.project("club")["members"]) == ["ann", "cy"]


def test_a_backup_first_follows_the_erasures_of_other_realms(apart, tmp_path):
    source, team = (realm.project("p", create=True) for realm in apart[:2])
    source.load_table("t", members("ann", PERSON))
    source.create_package("core")
    team.inject("core")
    team.derive("t", echo="name")
    source.erase("t", WHERE)

    assert apart[1].backup(tmp_path / "backup").ok

    assert traces("ann", tmp_path / "backup")
    assert not traces(PERSON, tmp_path)


def test_a_colleague_or_a_new_owner_can_erase(people, lab_folder):
    realm = Realm.init(lab_folder / "realm", shared=True)
    for person in vars(people).values():
        person("realm = Realm(folder / 'realm')")
    rows = members("ann", PERSON, "cy").to_dict(as_series=False)
    people.alice("club = realm.project('club', create=True)", rows=rows)
    people.alice("club.load_table('members', pl.DataFrame(rows))")
    people.alice("club.share_project(team)\nclub.create_package('club', share_with=lab)")

    people.bob("realm.project(f'{alice}/club').erase('members', 'id = 1')")
    realm.transfer_project(f"{people.alice.name}/club", people.bob.name)
    people.bob("realm.project('club').erase('members', where)", where=WHERE)

    assert people.carol("realm.package('club')['members']")["name"] == ["cy"]
    assert not traces(PERSON, lab_folder)
    assert not people.mallory(
        "any(os.access(path, os.R_OK) for path in paths)", paths=traces('"amount"', lab_folder)
    )
    assert realm.doctor(dry_run=True).details.filter(pl.col("check") != "pins").is_empty()


def test_gc_collects_a_version_while_it_is_being_erased(realm, club, monkeypatch):
    club.update_rows("members", "id = 1", amount="0")
    club.create_package("club")
    amend = command.amend_project

    def amend_after_gc(*arguments):
        monkeypatch.setattr(command, "amend_project", amend)
        with ThreadPoolExecutor() as pool:
            pool.submit(Realm(realm.path).gc, grace="0s").result()
        return amend(*arguments)

    monkeypatch.setattr(command, "amend_project", amend_after_gc)

    assert club.erase("members", WHERE).summary.endswith("and amended 1 version.")
    assert not traces(PERSON, realm.path)


def test_many_erasures_from_one_file_of_one_version(hub, tmp_path):
    source, team = (Realm(tmp_path / name, hub).project("p", create=True) for name in "ab")
    source.load_table("t", members(*"abcde"))
    source.create_package("core")
    team.inject("core")
    team.derive("t", echo="name")

    for name in "bdac":
        source.erase("t", f"name = '{name}'")

    assert team["t"].collect().rows() == [(5, "e", 50, "e")]


def test_a_version_of_which_another_table_was_dropped_and_freed(hub, tmp_path):
    realm = Realm(tmp_path / "a", hub)
    source = realm.project("p", create=True)
    source.load_table("t", members("ann", PERSON))
    source.load_table("other", members("bo"))
    source.create_package("core")
    source.drop_table("other", force=True)
    realm.gc(grace="0s")

    source.erase("t", WHERE)

    assert names(Realm(tmp_path / "b", hub).package("core@1")["t"]) == ["ann"]
    assert not traces(PERSON, tmp_path)
