"""`erase` in the project that loaded the table."""

import polars as pl
import pytest

from injectlab.errors import InputError, NotFoundError, RefusedError
from injectlab.metadata.profiles import profile
from injectlab.store.files.datafiles import ROW_GROUP_ROWS
from tests.sharing.erasure.conftest import PERSON, WHERE, members, names
from tests.support.traces import traces


def data_files(realm):
    return set(realm.path.rglob("*.parquet"))


def test_the_rows_leave_every_version_and_all_else_stays(realm, club):
    before = realm.versions("club")
    assert traces(PERSON, realm.path)

    result = club.erase("members", WHERE)

    assert result.summary == 'Erased 1 row from "members", and amended 2 versions.'
    assert (result.ok, result.removed) == (True, 1)
    assert (
        names(club["members"]) == names(realm.package("club@2")["members"]) == ["ann", "cy", "di"]
    )
    assert names(realm.package("club@1")["members"]) == ["ann", "cy"]
    assert not traces(PERSON, realm.path)
    after = realm.versions("club")
    assert after.drop("rows", "amended").equals(before.drop("rows", "amended"))
    assert (before["amended"].count(), after["amended"].count()) == (0, 2)
    assert "Amended by an erasure on" in repr(realm.package("club@1"))
    assert realm.package("club").status == "online"
    assert club.create_package("club").version == 2
    assert realm.doctor().ok


def test_a_dry_run_lists_the_same_and_changes_nothing(realm, club):
    realm.project("team", create=True).inject("club@1")
    files = data_files(realm)

    planned = club.erase("members", WHERE, dry_run=True)

    assert planned.summary == 'Would erase 1 row from "members", and amend 2 versions.'
    assert data_files(realm) == files
    assert PERSON in names(realm.package("club@1")["members"])
    assert planned.details.equals(club.erase("members", WHERE).details)
    assert ("done", 'project "team"') in planned.details.select("status", "what").rows()
    assert "backups" in str(planned.details.filter(status="beyond reach")["what"].to_list())


def test_the_magic_and_the_command_line_need_yes(realm, club, shell, cli):
    shell(f"%project club\n%erase members {WHERE}")
    assert PERSON in names(club["members"])
    assert "Would erase 1 row" in cli("erase", "-p", "club", "members", "id = 1")[1]

    shell(f"%erase members --yes {WHERE}")

    assert names(shell.variables["members"]) == ["ann", "cy", "di"]
    assert cli("erase", "-p", "club", "--yes", "members", "id = 1")[0] == 0
    assert names(club["members"]) == ["cy", "di"]


def test_no_match_changes_nothing(realm, club):
    club.delete_rows("members", "id = 1")
    assert club.erase("members", "name = 'nobody'").summary.startswith("No row")
    assert realm.versions("club")["amended"].count() == 0
    club.undo("members")
    assert "ann" in names(club["members"])


def test_a_row_that_only_the_grace_period_holds_goes(realm, club):
    club.load_table("members", members("quentin", start=9), "append")
    club.delete_rows("members", "id = 9")
    club.load_table("other", members("ed"))
    club.delete_rows("other", "id = 1")

    club.erase("members", "name = 'quentin'")

    assert not traces("quentin", realm.path)
    assert realm.versions("club")["amended"].count() == 0
    with pytest.raises(RefusedError, match="erase"):
        club.undo("members")
    club.undo("other")
    assert names(club["other"]) == ["ed"]


@pytest.mark.parametrize("ending", ["drop", "rebuild", "rename"])
def test_earlier_selves_of_the_table_are_reached(realm, club, ending):
    team = realm.project("team", create=True)
    team.inject("club")
    name, where = "members", WHERE
    if ending == "drop":
        club.drop_table("members", force=True)
    elif ending == "rebuild":
        club.rebuild(force=True)
        club.load_table("members", members("ann", PERSON))
    else:
        club.rename_column("members", "name", "who")
        club.rename_column("members", "amount", "name")
        club.rename_table("members", "people")
        name, where = "people", f"who = '{PERSON}'"

    assert club.erase(name, where).ok

    assert not traces(PERSON, realm.path)
    assert "members" not in team if ending == "drop" else len(names(team["members"])) == 3


def test_a_version_without_the_column_loses_the_row_by_its_key(realm, club):
    club.load_table("members", members(PERSON, start=2).with_columns(mail=pl.lit("z@x")), "upsert")

    assert club.erase("members", "mail = 'z@x'").ok

    assert not traces(PERSON, realm.path)
    assert names(realm.package("club@1")["members"]) == ["ann", "cy"]


def test_a_version_that_cannot_be_searched_is_named(realm):
    project = realm.project("p", create=True)
    project.load_table("t", members("ann", PERSON))
    project.create_package("p")
    project.load_table("t", pl.DataFrame({"mail": ["a@x", "z@x"]}))

    result = project.erase("t", "mail = 'z@x'")

    assert not result.ok
    assert 'Not searched: "p@1"' in result.notes[0]
    assert project.erase("t", WHERE).summary == 'Erased 0 rows from "t", and amended 1 version.'


def test_a_row_whose_value_has_changed_is_pointed_out_or_erased_by_key(realm, club):
    club.update_rows("members", "id = 2", name="'renamed'")

    assert "use by_key" in club.erase("members", "name = 'renamed'", dry_run=True).notes[0]
    assert not club.erase("members", "name = 'renamed'", by_key=True).notes

    assert not traces(PERSON, realm.path)


def test_by_key_reaches_a_value_that_was_never_published(realm):
    project = realm.project("p", create=True)
    project.load_table("t", members("ann", PERSON), key="id")
    project.update_rows("t", "id = 2", name="'renamed'")

    assert "an earlier state" in project.erase("t", "name = 'renamed'", dry_run=True).notes[0]
    project.erase("t", "name = 'renamed'", by_key=True)

    assert not traces(PERSON, realm.path)


def test_after_an_erasure_no_match_is_still_reported_as_none(realm, club):
    club.erase("members", WHERE)

    for where in (WHERE, "id = 99"):
        assert club.erase("members", where).summary.startswith('No row of "members" matches')


def test_a_version_that_gc_has_half_freed_keeps_no_file_with_the_row(realm, small_files):
    project = realm.project("p", create=True)
    project.load_table("t", members(PERSON, *"bcdefgh"), key="id")
    project.create_package("p")
    project.keep("p@1")
    project.update_rows("t", "id = 8", amount="0")
    project.create_package("p")
    project.drop_table("t", force=True)
    project.undo("t")
    realm.gc(grace="0s")

    project.erase("t", WHERE)

    assert names(project["t"]) == list("bcdefgh")
    assert not traces(PERSON, realm.path)


def test_the_account_names_a_detached_table_and_an_enum(realm):
    project = realm.project("p", create=True)
    project.load_table("t", members("ann", PERSON).cast({"name": pl.Enum(["ann", PERSON])}))
    project.derive_table("copy", "SELECT id FROM t")
    project.detach_table("copy")

    beyond = project.erase("t", WHERE).details.filter(status="beyond reach")["what"]

    assert {'table "copy"', 'categories of "name"'} <= set(beyond)


def test_only_the_files_that_hold_the_row_are_written(realm, small_files):
    project = realm.project("p", create=True)
    for night in range(5):
        rows = members(*(f"n{night}{at}" for at in range(8)), start=8 * night)
        project.load_table("t", rows, "append", key="id")
        project.derive("t", twice="amount * 2")
        project.create_package("p")
    before = data_files(realm)

    project.erase("t", "id = 5")

    after = data_files(realm)
    assert len(after - before) == len(before - after) == 2
    assert realm.versions("p")["rows"].to_list() == [7, 15, 23, 31, 39]


def test_a_large_table_with_older_files_and_arrow_caches(realm):
    rows = pl.select(id=pl.int_range(2 * ROW_GROUP_ROWS + 9, dtype=pl.Int32), name=pl.lit("x"))
    gone = [0, ROW_GROUP_ROWS, rows.height - 1]
    rows[gone, "name"] = PERSON
    project = realm.project("p", create=True)
    project.load_table("t", rows, key="id")
    project.derive("t", before="lag(name) OVER (ORDER BY id)")
    project.create_package("p", memory_map=True)
    project.load_table("t", pl.DataFrame({"id": [2**40], "name": ["y"], "new": [1]}), "append")
    project.create_package("p")

    project.erase("t", WHERE)

    left = [at for at in range(rows.height) if at not in gone]
    assert realm.package("p@1")["t"].collect()["id"].to_list() == left
    found = project["t"].collect()
    assert found["id"].to_list() == [*left, 2**40]
    assert found["before"].to_list() == [None, *found["name"][:-1]]
    assert not traces(PERSON, realm.path)
    assert list(realm.path.rglob("*.arrow"))
    assert realm.verify_package("p@1", deep=True).ok


def test_every_row_can_go_and_the_table_goes_on(realm, club):
    club.derive("members", twice="amount * 2")
    club.erase("members", "true")
    assert club["members"].collect().shape == (0, 4)
    club.load_table("members", members("new"), "append")
    assert club["members"].collect().rows() == [(1, "new", 10, 20)]


def test_random_and_added_values_stay_with_their_rows(realm, club):
    club.derive("members", lot="random()")
    scores = pl.DataFrame({"id": [1, 2, 3, 4], "note": ["a", f"about {PERSON}", "c", "d"]})
    club.add_columns("members", scores, on="id")
    club.delete_rows("members", "id = 4")
    expected = club["members"].collect().filter(pl.col("id") != 2)

    club.erase("members", WHERE)

    assert club["members"].collect().equals(expected)
    assert not traces(PERSON, realm.path)


def test_added_values_of_a_row_that_is_long_gone_go_too(realm):
    project = realm.project("p", create=True)
    project.load_table("t", members("ann", "bo"), key="id")
    project.add_columns("t", pl.DataFrame({"id": [1, 2], "note": ["a", PERSON]}), on="id")
    project.delete_rows("t", "id = 2")
    realm.gc(grace="0s")
    assert traces(PERSON, realm.path)

    project.erase("t", "id = 2")

    assert not traces(PERSON, realm.path)


def test_derived_tables_follow_in_every_version(realm, club):
    club.derive_table("rich", "SELECT name FROM members WHERE amount >= 20")
    club.derive_table("total", "SELECT sum(amount) AS amount FROM members", wait=True)
    club.create_package("slice", tables=["rich", "total"])
    club.update_rows("members", "id = 3", amount="5")
    reader = realm.project("reader", create=True)
    reader.inject("slice")
    reader.derive("rich", loud="upper(name)")

    club.erase("members", WHERE)

    assert club["total"].collect().item() == 10 + 5 + 40
    assert reader["total"].collect().item() == 10 + 30 + 40
    assert reader["rich"].collect().rows() == [("cy", "CY"), ("di", "DI")]
    assert not traces(PERSON, realm.path) + traces(PERSON.upper(), realm.path)


def test_an_appended_file_does_not_bring_the_row_back(realm, tmp_path):
    project, folder = realm.project("p", create=True), tmp_path / "in"
    folder.mkdir()
    members("ann", PERSON).write_csv(folder / "a.csv")
    members("cy", start=3).write_csv(folder / "b.csv")
    project.load_table("t", folder, "append")

    project.erase("t", WHERE)
    members("cyril", start=3).write_csv(folder / "b.csv")
    project.load_table("t", folder, "append", if_changed="replace")

    assert names(project["t"]) == ["ann", "cyril"]


def test_sketches_and_messages_that_quote_the_row_go(realm, tmp_path):
    project, folder = realm.project("p", create=True), tmp_path / "in"
    folder.mkdir()
    members("ann", PERSON).write_csv(folder / "t.csv")
    project.add_source("s", folder)
    project.synchronize("s").include("*").commit()
    project.transfer("s")
    members(PERSON, PERSON).write_csv(tmp_path / "twice.csv")
    project.schedule("load", "load_table", name="u", data=str(tmp_path / "twice.csv"), key="name")
    for _ in range(25):
        assert not project.run_task("load").ok
    assert any("log" in path.parts for path in traces(PERSON, realm.path))
    sketch = profile("t", members("ann", PERSON)).columns[1].sketch
    packed = repr(sketch.smallest)[2:-1]
    assert traces(packed, realm.path)

    project.erase("t", WHERE)

    assert not traces(PERSON, realm.path) + traces(packed, realm.path)
    assert project.runs()["status"].to_list() == ["failed"] * 25
    assert realm.doctor().ok


def test_refusals_name_the_next_step(realm, club, tmp_path):
    team = realm.project("team", create=True)
    team.inject("club")
    club.derive_table("copy", "SELECT * FROM members")
    members("ann").write_parquet(tmp_path / "t.parquet")
    club.link_table("linked", tmp_path / "t.parquet")
    for project, table, step in [
        (team, "members", "at their source"),
        (club, "copy", 'from "members"'),
        (club, "linked", "tool that owns"),
    ]:
        with pytest.raises(RefusedError, match=step):
            project.erase(table, WHERE)
    with pytest.raises(NotFoundError, match="Did you mean"):
        club.erase("member", WHERE)
    with pytest.raises(InputError, match="nmae"):
        club.erase("members", "nmae = 'x'")
    with pytest.raises(RefusedError, match="transaction"), club.transaction():
        club.erase("members", WHERE)
    assert PERSON in names(club["members"])
