"""What waits for a consumer who is shut out: in their project, and in those of their readers."""

import polars as pl
import pytest

from injectlab.errors import NotFoundError, RefusedError
from tests.sharing.erasure.conftest import PERSON, WHERE, members, names
from tests.support.traces import traces

REMARK = "remark on the person"
NOTES = pl.DataFrame({"id": [2, 3], "note": [REMARK, "three"]})
MARKS = pl.DataFrame({"id": [1, 2], "mark": ["one", REMARK]})


@pytest.fixture
def chain(service):
    """Bo adds to Ann's slice, and Cat builds on that. Bo is shut out, and Ann erases the person."""
    realms = [service.realm(user, ["lab"]) for user in ("ann", "bo", "cat")]
    source, middle, end = (realm.project("p", create=True) for realm in realms)
    source.load_table("t", members("ann", PERSON, "cy"), key="id")
    source.derive_table("slice", "SELECT id, name FROM t", key="id")
    source.create_package("core", tables="slice", share_with="@lab")
    middle.inject("core")
    middle.derive_table("copy", "SELECT id, name FROM slice", key="id")
    middle.derive_table("size", "SELECT count(*) AS n FROM copy")
    for table in ("slice", "copy"):
        middle.add_columns(table, NOTES, on="id")
    middle.derive("copy", loud="upper(name)")
    middle.create_package("plus")
    end.inject("plus")
    for table in ("slice", "copy"):
        end.derive_table(f"my_{table}", f"SELECT id, name FROM {table}", key="id")
        end.derive(table, echo="name")
        for marked in (table, f"my_{table}"):
            end.add_columns(marked, MARKS, on="id")
    service.token("bo", [])
    source.erase("t", WHERE)
    for project in (end, middle, end):
        project.tables()
    return source, middle, end


def test_a_reader_keeps_no_trace_and_loses_no_added_value(service, chain, tmp_path):
    source, middle, end = chain
    tables = ["slice", "copy", "my_slice", "my_copy"]
    assert not traces(PERSON, tmp_path, service.folder)
    for table in tables:
        with pytest.raises(RefusedError, match="after an erasure"):
            end[table]

    service.token("bo", ["lab"])
    middle.tables()

    for table in tables:
        rows = end[table].select("name", "mark").collect().rows()
        assert rows == [("ann", "one"), ("cy", None)]
    assert not traces(REMARK, tmp_path, service.folder)
    source.load_table("t", members("di", start=4), "append")
    source.create_package("core")
    middle.refresh()
    middle.create_package("plus")
    end.refresh()
    assert names(end["my_copy"]) == ["ann", "cy", "di"]


def test_an_emptied_table_is_not_read(chain, tmp_path):
    _, middle, _ = chain
    for use in (
        lambda: middle["size"],
        lambda: middle.query("SELECT count(*) FROM copy"),
        lambda: middle.export_table("copy", tmp_path / "copy.csv"),
        lambda: middle.add_columns("copy", MARKS, on="id"),
    ):
        with pytest.raises(RefusedError, match="could not be computed again"):
            use()


def test_a_detach_leaves_only_added_values_and_these_can_be_erased(service, chain, tmp_path):
    _, middle, _ = chain
    middle.drop_columns("copy", "loud")

    result = middle.detach_package("core")

    assert "SELECT count(*) AS n FROM copy" in str(result)
    with pytest.raises(NotFoundError):
        middle["size"]
    for table in ("slice", "copy"):
        assert sorted(middle[table].collect().rows()) == NOTES.rows()
        middle.erase(table, "id = 2")
    assert not traces(REMARK, service.place / "bo", service.folder)
    service.token("bo", ["lab"])
    middle.tables()
    for table in ("slice", "copy"):
        notes = service.realm("bo").package("plus@1")[table].select("id", "note")
        assert notes.collect().rows() == [(1, None), (3, "three")]
