"""Derived tables and columns that cannot be computed again do not hold an erasure up."""

import polars as pl
import pytest

from injectlab import Realm, RefusedError
from tests.sharing.erasure.conftest import PERSON, WHERE, members, names
from tests.sharing.erasure.test_consumers import BUILD, PUBLISH
from tests.support.traces import traces

NEEDS_THE_PERSON = "SELECT max(name) AS name FROM t WHERE id = 2"
NEEDS_THREE_ROWS = "CAST(100 / (count(*) OVER () - 2) AS INT)"


@pytest.fixture
def chain(apart):
    source, middle, end = (realm.project("p", create=True) for realm in apart)
    source.load_table("t", members("ann", PERSON, "cy"), key="id")
    source.create_package("core")
    middle.inject("core")
    return source, middle, end


def test_a_derived_table_is_emptied_with_those_that_read_it(apart, chain, tmp_path, notices):
    source, middle, end = chain
    middle.derive_table("one", NEEDS_THE_PERSON, key="name")
    middle.derive_table("size", "SELECT count(*) AS n FROM one")
    middle.create_package("plus", tables=["size"])
    end.inject("plus")
    end.derive("size", more="n + 1")

    source.erase("t", WHERE)

    assert middle.tables()["origin"].to_list().count("derived (stale)") == 2
    assert 'Derived table "one" is emptied in "p", "plus@1"' in "".join(notices)
    for reader in (apart[2].package("plus@1"), end):
        with pytest.raises(RefusedError, match="could not be computed again"):
            reader["size"]
        assert "has no view" in reader.duckdb_views()
    assert not traces(PERSON, tmp_path)
    middle.derive_table("one", "SELECT max(name) AS name FROM t")
    middle.refresh("size")
    assert (names(middle["one"]), middle["size"].collect().item()) == (["cy"], 1)
    middle.create_package("plus")
    end.refresh()
    assert end["size"].collect().rows() == [(1, 2)]


def test_an_old_version_whose_linked_input_has_changed(realm, club, tmp_path):
    path = tmp_path / "towns.parquet"
    pl.DataFrame({"id": [1, 2], "town": ["Hove", "Rye"]}).write_parquet(path)
    club.link_table("towns", path)
    club.derive_table("homes", "SELECT name, town FROM members JOIN towns USING (id)")
    club.create_package("homes", tables=["homes"])
    pl.DataFrame({"id": [1, 2], "town": ["Leeds", "Rye"]}).write_parquet(path)
    club.refresh()

    planned = club.erase("members", WHERE, dry_run=True)

    assert 'Derived table "homes" is emptied in "homes@1"' in planned.notes[0]
    assert club.erase("members", WHERE).notes == planned.notes
    assert club["homes"].collect().rows() == [("ann", "Leeds")]
    assert not traces(PERSON, tmp_path)


def test_a_column_is_dropped_with_those_built_on_it(apart, chain, tmp_path, notices):
    source, middle, end = chain
    middle.derive("t", share=NEEDS_THREE_ROWS, echo="name")
    middle.create_package("plus")
    end.inject("plus")
    end.derive("t", twice="share * 2", again="echo")

    source.erase("t", WHERE)

    middle.tables()
    assert 'Column "share" of "t" is dropped' in "".join(notices)
    assert end["t"].collect().rows() == [(1, "ann", 10, "ann", "ann"), (3, "cy", 30, "cy", "cy")]
    assert all(realm.doctor().ok for realm in apart)
    assert not traces(PERSON, tmp_path)


def test_what_was_built_on_a_dropped_table_follows_while_its_files_are_left(chain, tmp_path):
    source, middle, _ = chain
    middle.derive("t", before="lag(name) OVER (ORDER BY id)")
    middle.derive_table("last", "SELECT max(name) AS name FROM t")

    source.erase("t", WHERE)
    source.drop_table("t", force=True)

    assert names(middle["last"]) == ["cy"]
    assert middle["t"].collect().rows() == [(1, None), (3, "ann")]
    assert not traces(PERSON, tmp_path)


@pytest.mark.parametrize(("formula", "rows"), [("name", 2), ("lag(name) OVER (ORDER BY id)", 3)])
def test_the_only_copy_stays_if_its_source_is_gone(apart, chain, formula, rows, notices):
    source, middle, _ = chain
    middle.derive("t", own=formula)
    middle.derive_table("copy", "SELECT name FROM t")

    source.erase("t", WHERE)
    apart[0].delete_project("p", force=True)

    middle.tables()
    assert "may still have them in table" in "".join(notices)
    assert (middle["t"].collect().height, middle["copy"].collect().height) == (rows, 3)
    middle.erase("copy", WHERE)
    assert names(middle["copy"]) == ["ann", "cy"]


def test_another_user_follows_although_the_dropped_table_is_closed(people, lab_folder):
    Realm.init(lab_folder / "realm", shared=True)
    for person in (people.alice, people.bob):
        person("realm = Realm(folder / 'realm')\nmine = realm.project('work', create=True)")
    people.alice(PUBLISH)
    people.bob(BUILD)

    people.alice("club.erase('members', where)", where=WHERE)
    people.alice("club.drop_table('members', force=True)")

    assert people.bob("mine['members']")["echo"] == ["ann!", "cy!"]
    with pytest.raises(RefusedError, match="could not be computed again"):
        people.bob("realm.package('plus@1')['last']")
    assert 'may still have them in table "last"' in "".join(people.bob.notices)
    people.bob("mine.erase('last', where)", where=WHERE)
    assert not traces(PERSON, lab_folder)
