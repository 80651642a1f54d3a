"""A project that detached a package before the erasure still has old records of it."""

from datetime import timedelta

import polars as pl
import pytest

from injectlab.maintenance.gc import command as gc
from injectlab.store.records.erasures import FormerSource
from tests.sharing.erasure.conftest import PERSON, WHERE, members, names
from tests.support.traces import traces


@pytest.fixture
def pair(apart):
    source, team = (realm.project("p", create=True) for realm in apart[:2])
    source.load_table("t", members("ann", PERSON), key="id")
    source.create_package("core")
    team.inject("core")
    return source, team


@pytest.mark.parametrize("ending", ["detach", "rebuild", "source drops"])
def test_its_old_records_and_files_go_at_its_next_access(apart, pair, tmp_path, ending):
    source, team = pair
    checksum = apart[0].package("core").record.tables[0].base.files[0].hash
    team.derive("t", echo="name")
    team.derive_table("copy", "SELECT name FROM t")
    team.drop_table("copy")
    team.drop_columns("t", "echo")
    if ending == "source drops":
        source.drop_table("t", force=True)
    else:
        team.rebuild() if ending == "rebuild" else team.detach_package("core")
    team.load_table("own", members("bo", "cy"))
    team.delete_rows("own", "id = 1")

    source.erase("t", WHERE)
    team.undo("own")

    assert not traces(PERSON, tmp_path) + traces(checksum, tmp_path)
    assert names(team["own"]) == ["bo", "cy"]
    assert apart[1].doctor().ok


def test_the_tables_that_it_kept_stay_as_they_are_and_are_named(apart, pair, tmp_path, notices):
    source, team = pair
    checksum = apart[0].package("core").record.tables[0].base.files[0].hash
    team.derive("t", name2="name")
    team.derive_table("copy", "SELECT id, name FROM t", key="id")
    team.detach_package("core")
    for table in ("t", "copy"):
        team.add_columns(table, pl.DataFrame({"id": [1, 7], "note": ["a", "ahead"]}), on="id")
        team.delete_rows(table, "id = 1")

    source.erase("t", WHERE)
    team.tables()

    assert 'may still have them in table "t", "copy"' in notices[-1]
    assert not traces(checksum, tmp_path)
    for table, column in (("t", "name2"), ("copy", "name")):
        team.undo(table)
        team.load_table(table, pl.DataFrame({"id": [7], column: ["gil"]}), "append")
        assert team[table].collect()["note"].to_list() == ["a", None, "ahead"]


def test_it_stops_asking_once_gc_has_cleared_those_records(apart, pair, monkeypatch):
    _, team = pair
    team.detach_package("core")
    team.load_table("own", members("bo"))
    apart[1].gc(grace="0s")
    assert team._open.state().all(FormerSource)

    monkeypatch.setattr(gc, "MIN_RECORD_AGE", timedelta(0))
    apart[1].gc(grace="0s")

    assert not team._open.state().all(FormerSource)
