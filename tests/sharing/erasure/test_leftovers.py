"""Values that outlive their row: in consumers, in copies of a dropped table, and in rejects."""

import polars as pl
import pytest

from tests.sharing.erasure.conftest import PERSON, WHERE, clean_up, members, names
from tests.support.traces import traces


@pytest.fixture
def chain(apart):
    source, middle, end = (r.project(n, create=True) for r, n in zip(apart, "abc", strict=True))
    source.load_table("t", members("ann", PERSON, "cy"), key="id")
    source.create_package("core")
    middle.inject("core")
    return source, middle, end


def listed(result, status):
    return result.details.filter(status=status)["what"].to_list()


def test_values_added_for_a_row_that_no_version_has_any_more(apart, chain, tmp_path):
    source, middle, end = chain
    middle.derive_table("part", "SELECT id FROM t", key="id")
    middle.create_package("plus", tables="part")
    end.inject("plus")
    source.erase("t", "id = 3")
    notes = pl.DataFrame({"id": [1, 2], "note": ["a", PERSON]})
    middle.add_columns("t", notes, on="id")
    end.add_columns("part", notes, on="id")
    source.delete_rows("t", "id = 2")
    source.create_package("core")
    middle.refresh()
    middle.create_package("plus")
    end.refresh()
    clean_up(apart)
    assert [bool(traces(PERSON, realm.path)) for realm in apart] == [False, True, True]

    result = source.erase("t", "id = 2")

    assert result.summary.startswith("No row")
    assert listed(result, "waiting") == ['project "b"', 'package "plus"']
    assert end["part"].collect().rows() == [(1, "a")]  # No row changed, so nobody is held up.
    middle.tables()
    assert listed(source.erase("t", "id = 2"), "waiting") == ['project "c"']
    end.tables()
    assert listed(source.erase("t", "id = 2"), "waiting") == []
    assert not traces(PERSON, tmp_path)
    assert apart[0].versions("core")["amended"].to_list()[-1] is None
    assert apart[0].package("core").status == apart[1].package("plus").status == "online"


def test_a_waiting_derived_table_loses_a_row_that_is_long_gone(realm):
    project = realm.project("p", create=True)
    project.load_table("t", members("ann", PERSON))
    project.derive_table("copy", "SELECT name FROM t", wait=True)
    project.delete_rows("t", WHERE)
    realm.gc(grace="0s")

    project.erase("t", WHERE)

    assert names(project["copy"]) == ["ann"]
    assert not traces(PERSON, realm.path)


def test_what_consumers_kept_of_a_dropped_table_is_named(apart, chain, tmp_path):
    source, middle, _ = chain
    middle.derive("t", echo="name")
    middle.derive_table("copy", "SELECT name FROM t")
    middle.create_package("plus")
    source.drop_table("t", force=True)
    middle.tables()
    apart[0].gc(grace="0s")

    beyond = listed(source.erase("t", WHERE), "beyond reach")

    assert {'column "echo" of project "b"', 'derived table "copy" of project "b"'} <= set(beyond)
    middle.erase("copy", WHERE)
    middle.erase("t", f"echo = '{PERSON}'")
    assert not traces(PERSON, tmp_path)


def test_records_that_a_parser_rejected(realm, tmp_path):
    project, sent, bad = realm.project("p", create=True), tmp_path / "in.csv", tmp_path / "bad.csv"
    parser = {"format": "csv", "schema": {"id": "integer"}, "outputs": ["bad"], "rejects_to": "bad"}
    project.add_components({"parser": {"people": parser | {"max_rejects": 5}}})
    sent.write_text(f"id,name\n1,ann\n{PERSON},2\nx,cy\n")
    project.schedule("parse", "run_chain", name="people", input=str(sent), bad=str(bad))
    assert project.run_task("parse").ok
    project.load_table("t", project.run_chain("people", sent, bad=bad))
    project.load_table("rejects", bad, "append")
    assert any("log" in path.parts for path in traces(PERSON, realm.path))

    result = project.erase("t", WHERE)

    assert 'files of rejected records from parser "people"' in listed(result, "beyond reach")
    assert 'table "rejects"' in listed(result, "beyond reach")
    project.erase("rejects", f"record LIKE '%{PERSON}%'")
    project.load_table("rejects", bad, "append")
    assert project["rejects"].collect()["record"].to_list() == ["x,cy"]
    assert not traces(PERSON, realm.path)


@pytest.mark.parametrize(("where", "left"), [("id = 99", ["a", PERSON]), (WHERE, ["a"])])
@pytest.mark.parametrize("deleted", ["id = 1", "id <= 2"])
def test_added_values_stay_for_absent_rows_that_a_version_has(
    chain, tmp_path, notices, where, left, deleted
):
    source, middle, _ = chain
    middle.add_columns("t", pl.DataFrame({"id": [1, 2, 7], "note": ["a", PERSON, "x"]}), on="id")
    source.delete_rows("t", deleted)
    source.create_package("core")
    middle.refresh()

    source.erase("t", where)
    middle.tables()

    assert "forgot added values for" in notices[-1]
    assert notices[-1].startswith("Rows may have been") == (PERSON in left)
    assert bool(traces(PERSON, tmp_path)) == (PERSON in left)
    source.restore_table("t", "core@1")
    source.load_table("t", members("gil", start=7), "append")
    source.create_package("core")
    middle.refresh()
    assert middle["t"].collect()["note"].to_list() == [*left, None, None]


def test_added_values_stay_while_a_compound_package_has_yet_to_follow(chain, tmp_path):
    source, middle, end = chain

    def pass_on():
        source.create_package("core")
        middle.refresh()
        middle.create_package("plus")

    middle.derive("t", share="amount / sum(amount) OVER ()")
    pass_on()
    end.inject("plus")
    end.add_columns("t", pl.DataFrame({"id": [1, 2], "note": ["a", PERSON]}), on="id")
    source.delete_rows("t", "id <= 2")
    pass_on()
    end.refresh()

    source.erase("t", WHERE)
    end.tables()

    source.restore_table("t", "core@1")
    pass_on()
    end.refresh()
    assert end["t"].collect()["note"].to_list() == ["a", None]
    assert not traces(PERSON, tmp_path)


def test_a_mistyped_condition_leaves_undo_and_added_values(club):
    club.load_table("members", members("ed", start=5), "append")
    club.add_columns("members", pl.DataFrame({"id": [5], "note": ["kept"]}), on="id")
    club.delete_rows("members", "id = 5")

    assert "Check the condition" in club.erase("members", "id = 99", dry_run=True).notes[0]
    club.erase("members", "id = 99")

    club.undo("members")
    assert club["members"].collect()["note"][-1] == "kept"
