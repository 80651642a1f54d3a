"""No checksum is left that could confirm a guess, and yet a file is not appended twice."""

import os
import re

import polars as pl
import pytest
from msgspec.structs import replace

from injectlab import Realm
from injectlab.errors import AccessError, InputError
from injectlab.store.log.codec import seal
from injectlab.store.records.products import TableSources
from injectlab.tables.load import batches, load_log
from tests.sharing.erasure.conftest import PERSON, WHERE, clean_up, members, names
from tests.support.traces import traces

CHECKSUM = re.compile(r"[0-9a-f]{32}|\d{15,}")


def checksums(folder):
    found = set()
    for path in (path for path in folder.rglob("*") if path.is_file()):
        is_parquet = path.suffix == ".parquet"
        text = repr(pl.read_parquet(path).rows()) if is_parquet else repr(path.read_bytes())
        found.update(CHECKSUM.findall(text))
    return found


def history(folder, inbox, who, is_collected):
    """Load, share and erase a person. Return the checksums from before and after the erasure."""
    realms = [Realm(folder / name, folder / "hub") for name in "ab"]
    source, team = (realm.project("p", create=True) for realm in realms)

    def append(day, rows):
        rows.write_csv(path := inbox / f"{day}.csv")
        source.load_table("t", path, "append", key="id", asset_date=f"2026-03-0{day}")
        source.create_package("core", tables="*")

    append(1, members("ann", who, "cy"))
    source.derive("t", echo="name")
    source.derive_table("part", "SELECT id, name FROM t")
    append(2, members("di", start=4).with_columns(more=1))
    team.inject("core")
    team.derive("t", loud="upper(name)")
    team.create_package("plus")
    team.subscribe("core")
    team.add_pipeline("all", "t")
    team.sync()
    source.erase("t", "name = 'ann'")
    append(3, members("ed", start=5))
    if is_collected:
        source.delete_rows("t", "id = 2")
        source.create_package("core")
        team.refresh()
        team.create_package("plus")
        team.sync()
        clean_up(realms)
    before = checksums(folder)
    source.erase("t", "id = 2", force=is_collected)
    assert names(team["t"])[:2] == ["cy", "di"]
    return before, checksums(folder)


@pytest.mark.parametrize("is_collected", [False, True])
def test_replaying_the_history_with_a_guess_confirms_nothing(tmp_path, monkeypatch, is_collected):
    if not is_collected:  # The lists of loads and batches then go to files of their own.
        monkeypatch.setattr(batches, "MAX_RECENT", 1)
        monkeypatch.setattr(load_log, "MAX_RECENT", 1)
        monkeypatch.setattr(load_log, "MIN_RECENT", 1)
    guesses = {"real": PERSON, "right": PERSON, "wrong": "quentin"}
    real, right, wrong = (
        history(tmp_path / name, tmp_path, who, is_collected) for name, who in guesses.items()
    )
    telling = set.union(*right) - set.union(*wrong)

    assert len(real[0] & telling) > 20
    assert not {mark: traces(mark, tmp_path / "real") for mark in real[1] & telling}


def test_a_hub_service_forgets_old_fingerprints(service):
    source = service.realm("ann").project("p", create=True)
    source.load_table("t", members("ann", PERSON))
    old = source.create_package("core").record
    source.load_table("t", members("cy"))
    source.create_package("core")
    service.realm("ann").gc(grace="0s")
    marks = [old.content, *old.contents.values(), old.tables[0].base.files[0].hash]
    assert all(traces(mark, service.folder) for mark in marks)

    source.erase("t", WHERE, force=True)

    assert not any(traces(mark, service.folder) for mark in marks)
    assert service.realm("bo").versions("core").select("rows", "amended").rows() == [
        (2, None),
        (1, None),
    ]
    objects, state = source._open.realm.hub.objects, service.realm("ann").package("core").state
    with pytest.raises(AccessError, match="cannot be replaced"):
        objects.replace("packages/core/state/2", seal(replace(state, listed=False)))


@pytest.fixture
def inbox(tmp_path):
    (folder := tmp_path / "in").mkdir()
    members("ann", PERSON, "cy").write_csv(folder / "a.csv")
    return folder


@pytest.fixture
def erased(realm, inbox):
    project = realm.project("p", create=True)
    project.load_table("t", inbox, "append")
    project.erase("t", WHERE)
    return project


def test_the_file_is_still_known_under_any_name_and_when_it_grows(realm, erased, inbox):
    erased.load_table("t", inbox / "a.csv", "append")
    path = (inbox / "a.csv").rename(inbox / "b.csv")
    erased.load_table("t", path, "append")
    erased.load_table("t", inbox, "append", if_changed="replace")
    members("ann", PERSON, "cy", "di").write_csv(path)
    erased.load_table("t", inbox, "append")

    assert names(erased["t"]) == ["ann", "cy", "di"]
    assert not traces(PERSON, realm.path)


@pytest.mark.parametrize("who", [("ann", PERSON, "cz"), ("ann", "cy", "a newcomer")])
def test_a_changed_file_is_not_taken_for_it(erased, inbox, who):
    ids = [{"ann": 1, PERSON: 2}.get(name, 3) for name in who]
    pl.concat(members(n, start=id_) for n, id_ in zip(who, ids, strict=True)).write_csv(
        inbox / "a.csv"
    )

    with pytest.raises(InputError, match="with other rows"):
        erased.load_table("t", inbox, "append")
    assert (
        "run %erase again" in erased.load_table("t", inbox, "append", if_changed="replace").notes[0]
    )
    assert names(erased["t"]) == list(who)


def test_a_file_of_which_no_row_is_left_comes_back_only_with_a_note(erased, inbox):
    erased.erase("t", "true")
    assert erased.load_table("t", inbox, "append").added == 0
    os.utime((inbox / "a.csv").rename(inbox / "b.csv"), (1, 1))
    assert "run %erase again" in erased.load_table("t", inbox, "append").notes[0]


@pytest.mark.parametrize("mode", ["append", "upsert"])
def test_a_batch_id_is_still_taken_once(realm, mode):
    project = realm.project("p", create=True)
    for _ in range(2):
        project.load_table("t", members("ann", PERSON), mode, key="id", batch="monday")
        assert project.erase("t", WHERE).ok
    project.load_table("t", members("ann", PERSON), mode, batch="monday")
    assert not traces(PERSON, realm.path)


def test_a_new_delivery_of_the_same_size_is_not_taken_for_a_deleted_one(realm, tmp_path):
    project, path = realm.project("p", create=True), tmp_path / "today.csv"
    for day in (1, 2):
        path.write_text(f"day\n{day}\n")
        os.utime(path, (day, day))
        assert project.load_table("t", path, "append").added == 1
        project.delete_rows("t", "true")
        project.erase("t", "day = 99", force=True)
        assert project.load_table("t", path, "append").added == 0


def test_a_folder_stays_known_whatever_became_of_its_rows(realm, inbox):
    project = realm.project("p", create=True)
    members("di", start=4).write_csv(inbox / "b.csv")
    project.load_table("t", inbox, "append")
    project.update_rows("t", "id = 1", amount="0")
    project.delete_rows("t", "id = 4")
    project.erase("t", WHERE)

    project.load_table("t", inbox, "append")
    project.load_table("t", inbox.rename(inbox.with_name("moved")), "append")

    assert project["t"].collect().rows() == [(1, "ann", 0), (3, "cy", 30)]


def test_a_file_that_is_known_only_by_its_remaining_rows_gets_a_note(erased, inbox):
    assert not erased.load_table("t", inbox, "append").notes
    os.utime(inbox / "a.csv", (1, 1))
    assert "compared only with" in erased.load_table("t", inbox, "append").notes[0]


@pytest.mark.parametrize("looks_up", [False, True])
def test_a_mirror_forgets_what_it_read_before_its_next_run(realm, club, looks_up):
    mart = realm.project("mart", create=True)
    mart.subscribe("club")
    mart.inject("club")
    other = " WHERE id IN (SELECT id FROM members)" * looks_up
    mart.add_pipeline("n", "members", sql=f"SELECT count(*) AS n FROM stg_members{other}")
    mart.sync()
    old = mart._open.state().require(TableSources, "n")

    club.erase("members", WHERE)

    assert not traces(old.inputs, realm.path)
    assert bool(traces(old.basis, realm.path)) != looks_up
    mart.sync()
    assert mart["n"].collect().item() == 3


def subscriber(realm, package):
    mart = realm.project("mart", create=True)
    mart.subscribe(package)
    mart.add_pipeline("all", "members", target="history", mode="append")
    mart.sync()
    return mart


def test_a_detached_table_keeps_no_fingerprint_of_its_earlier_rows(realm, club):
    team = realm.project("team", create=True)
    team.inject("club")
    team.derive("members", echo="name")
    team.detach_package("club")
    content = team.create_package("kept").record.tables[0].base.content
    mart = subscriber(realm, "kept")

    team.erase("members", "id = 2")
    mart.sync()

    assert not traces(content, realm.path)
    assert realm.package("kept")["members"].collect()["echo"].to_list() == ["ann", "cy", "di"]
    assert mart["history"].collect().height == 4


@pytest.mark.parametrize("has_synced", [False, True])
def test_a_load_that_was_repeated_is_not_imported_again(realm, has_synced):
    source = realm.project("club", create=True)

    def run_all(day):
        source.load_table("members", members("ann", PERSON))
        source.load_table("members", members("cy", start=3), "append")
        source.load_table("day", pl.DataFrame({"day": [day]}))
        source.create_package("club")

    run_all(1)
    mart = subscriber(realm, "club")
    run_all(2)
    if has_synced:
        mart.sync()
        realm.gc(grace="0s")

    source.erase("members", WHERE)
    source.load_table("members", members("di", start=4), "append")
    source.create_package("club")
    mart.sync()

    assert names(mart["history"]) == ["ann", PERSON, "cy", "di"]
