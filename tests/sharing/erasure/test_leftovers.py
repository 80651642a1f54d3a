"""Values that outlive their row: in consumers, in copies of a dropped table, and in rejects."""

import msgspec
import polars as pl
import pytest

from injectlab.store.records.packages import ColumnUse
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

    assert not source.erase("t", "id = 2").ok
    result = source.erase("t", "id = 2", force=True)

    assert result.summary.startswith("No row")
    assert listed(result, "waiting") == ['project "b"', 'package "plus"']
    assert end["part"].collect().rows() == [(1, "a")]  # No row changed, so nobody is held up.
    middle.tables()
    assert listed(source.erase("t", "id = 2"), "waiting") == ['project "c"']
    end.tables()
    assert listed(source.erase("t", "id = 2", force=True), "waiting") == []
    assert source.erase("t", "id = 2").ok
    assert not traces(PERSON, tmp_path)
    assert apart[0].versions("core")["amended"].to_list()[-1] is None
    assert apart[0].package("core").status == apart[1].package("plus").status == "online"


def test_a_waiting_derived_table_loses_a_row_that_is_long_gone(realm):
    project = realm.project("p", create=True)
    project.load_table("t", members("ann", PERSON))
    project.derive_table("copy", "SELECT name FROM t", wait=True)
    project.delete_rows("t", WHERE)
    realm.gc(grace="0s")

    project.erase("t", WHERE, force=True)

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

    source.erase("t", where, force=True)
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


def notes_for(*ids):
    return pl.DataFrame({"id": ids, "note": [PERSON if id_ == 2 else f"n{id_}" for id_ in ids]})


@pytest.mark.parametrize("typo", ["id = 99", "name = 'nobody'"])
def test_a_mistyped_condition_changes_no_file(apart, chain, tmp_path, typo):
    source, middle, _ = chain
    for project in (source, middle):
        project.add_columns("t", notes_for(1, 7).rename({"note": project.name}), on="id")
        project.derive_table("size", "SELECT count(*) AS n FROM t")
        project.schedule("load", "load_table", name="u", data=str(tmp_path / "none.csv"))
        assert not project.run_task("load").ok
    source.delete_rows("t", "id = 1")
    source.create_package("core", tables="t")
    middle.refresh()
    clean_up(apart)
    source.derive_table("size", "SELECT max(id) AS n FROM t")
    files = {path: path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()}

    result = source.erase("t", typo)
    middle.tables()

    assert {path: path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()} == files
    assert "use force" in result.notes[0]
    assert not result.ok  # It cannot tell a mistake from a row of the collected version.
    source.undo("size")


@pytest.mark.parametrize("is_long_gone", [False, True])
def test_a_condition_on_the_key_takes_only_its_own_added_values(apart, chain, is_long_gone):
    source, middle, _ = chain
    source.add_columns("t", notes_for(1, 2, 3, 7), on="id")
    middle.add_columns("t", notes_for(1, 2).rename({"note": "own"}), on="id")
    source.delete_rows("t", "id >= 2" if is_long_gone else "id = 3")
    source.create_package("core")
    middle.refresh()
    clean_up(apart)
    source.rename_column("t", "id", "number")

    assert source.erase("t", "number = 2").ok

    assert middle["t"].collect().select("id", "note", "own").rows() == [(1, "n1", "n1")]
    assert not traces(PERSON, *(realm.path for realm in apart))
    assert apart[0].consumers("core").select("project", "version").rows() == [("b", 2)]
    source.load_table("t", pl.DataFrame({"number": [2, 3, 7], "name": "x", "amount": 0}), "append")
    assert source["t"].collect()["note"].to_list() == ["n1", None, "n3", "n7"]


def test_any_other_condition_counts_the_added_values_that_it_must_take(club):
    club.add_columns("members", notes_for(1, 2, 7, 8), on="id")

    planned = club.erase("members", WHERE, dry_run=True).details

    assert "for 2 rows" in planned.filter(what='added columns of "members"')["note"].item()
    assert planned.equals(club.erase("members", WHERE).details)
    assert club["members"].collect()["note"].to_list() == ["n1", None, None]


def test_by_key_does_not_judge_added_values_by_another_column(realm, club):
    club.add_columns("members", pl.DataFrame({"amount": [10, 20], "n": ["a", PERSON]}), on="amount")
    club.update_rows("members", "id = 2", amount="21")

    club.erase("members", "amount = 21", by_key=True)

    assert club["members"].collect()["n"].to_list() == ["a", None, None]
    assert not traces(PERSON, realm.path)


def test_a_use_that_0_1_recorded_has_a_kind():
    stored = b'{"by": "column \\"a\\", \\"b\\"", "table": "t", "columns": []}'
    assert msgspec.json.decode(stored, type=ColumnUse).kind == ColumnUse.COLUMN


def test_a_reader_who_waited_for_a_second_erasure_that_changed_nothing(apart, tmp_path):
    source, middle, end = (realm.project("p", create=True) for realm in apart)
    source.load_table("t", members("ann", PERSON, "cy"), key="id")
    source.create_package("core")
    middle.inject("core")
    middle.derive_table("early", "SELECT id, name FROM t WHERE id < 3", key="id")
    middle.create_package("plus", tables="early")
    end.inject("plus")
    end.derive("early", echo="name")
    end.add_columns("early", pl.DataFrame({"id": [1, 2], "note": ["tall", PERSON]}), on="id")
    end.derive_table("copy", "SELECT name FROM early")

    source.erase("t", WHERE)
    middle.tables()
    source.erase("t", "id = 3")
    for project in (end, middle, end):
        project.tables()

    assert end["early"].collect().rows() == [(1, "ann", "ann", "tall")]
    assert names(end["copy"]) == ["ann"]
    assert not traces(PERSON, tmp_path)


def test_an_own_erasure_does_not_wait_for_another_project(chain, tmp_path):
    source, middle, end = chain
    middle.derive_table("size", "SELECT count(*) AS n FROM t")
    middle.create_package("sizes", tables="size")
    end.inject("sizes")
    end.load_table("own", members("bo", "quentin"), key="id")
    end.derive_table("both", "SELECT name, n FROM own CROSS JOIN size")
    source.erase("t", WHERE)

    end.erase("own", "id = 2")

    assert not traces("quentin", tmp_path)
    middle.tables()
    assert end["both"].collect().rows() == [("bo", 2)]
