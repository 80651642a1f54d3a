"""Deleting, updating and replacing rows. DuckDB and a plain model give the right answers."""

from datetime import date, timedelta
from decimal import Decimal

import duckdb
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

import injectlab
from injectlab import InputError, NotFoundError, RefusedError
from injectlab.store.files import chunking
from tests.support.snapshots import column

CONDITIONS = st.sampled_from(
    ["v > 5", "v % 3 = 0", "id BETWEEN 10 AND 25", "twice < 6", "v IS NULL", "false", "id >= 0"]
)
VALUES = st.one_of(st.none(), st.integers(0, 9))
ROWS = st.dictionaries(st.integers(0, 60), VALUES, max_size=25)
STEPS = st.one_of(
    st.tuples(st.just("delete"), CONDITIONS),
    st.tuples(st.just("update"), CONDITIONS),
    st.tuples(st.just("upsert"), ROWS),
    st.tuples(st.just("replace_where"), ROWS),
    st.tuples(st.just("reload"), st.integers(0, 40)),
    st.tuples(st.just("compact"), st.none()),
)


def frame(rows):
    return pl.DataFrame(list(rows.items()), {"id": pl.Int64, "v": pl.Int64}, orient="row")


def matching(rows, condition):
    given_rows = frame(rows)  # noqa: F841
    query = f"SELECT id FROM (SELECT *, v * 2 AS twice FROM given_rows) WHERE {condition}"
    return {id_ for (id_,) in duckdb.sql(query).fetchall()}


@given(st.lists(STEPS, max_size=6))
def test_any_changes_give_the_rows_of_a_plain_model(tmp_path_factory, steps):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(chunking, "MAX_FILE_ROWS", 8)
        realm = injectlab.Realm(tmp_path_factory.mktemp("realm") / "realm")
        project, team = (realm.project(name, create=True) for name in ("source", "team"))
        model = {id_: id_ % 10 for id_ in range(40)}
        project.load_table("t", frame(model), key="id")
        project.derive("t", twice="v * 2", place="row_number() OVER (ORDER BY id)")
        project.add_columns(
            "t", pl.DataFrame({"id": range(61), "square": [n * n for n in range(61)]}), "id"
        )
        project.create_package("core")
        team.inject("core")
        team.derive("t", more="twice + square", also="more - v")
        for step, argument in steps:
            before = dict(model)
            model, result = take_step(project, model, step, argument)
            if step in ("delete", "update", "upsert"):
                assert result.added == len(model.keys() - before.keys())
                assert result.removed == len(before.keys() - model.keys())
                assert result.changed == sum(model.get(k, v) != v for k, v in before.items())
            version = realm.package("core").version
            is_same = list(model.items()) == list(before.items())
            assert project.create_package("core").version == version + (not is_same)
            team.refresh()
            assert team["t"].collect().rows() == [expected(model, id_) for id_ in model]
            assert changed_ids(realm, version) == {
                id_
                for id_ in model | before
                if expected(model, id_)[:5] != expected(before, id_)[:5]
            }
        realm.gc(grace=timedelta(0))
        assert realm.doctor().ok


def take_step(project, model, step, argument):
    if step == "delete":
        gone = matching(model, argument)
        return {k: v for k, v in model.items() if k not in gone}, project.delete_rows("t", argument)
    if step == "update":
        values = dict.fromkeys(matching(model, argument))
        values = {id_: (model[id_] or 0) // 2 for id_ in values}
        return model | values, project.update_rows("t", argument, v="coalesce(v, 0) // 2")
    if step == "upsert":
        return model | argument, project.load_table("t", frame(argument), "upsert")
    if step == "replace_where":
        new = {id_: v for id_, v in argument.items() if id_ < 30}
        result = project.load_table("t", frame(new), replace_where="id < 30")
        if [item for item in model.items() if item[0] < 30] == list(new.items()):
            return model, result
        return {id_: v for id_, v in model.items() if id_ >= 30} | new, result
    if step == "reload":
        model = {id_: v for id_, v in model.items() if id_ != argument}
        return model, project.load_table("t", frame(model))
    return model, project.compact()


def expected(model, id_):
    if id_ not in model:
        return ()
    v, place, square = model[id_], sorted(model).index(id_) + 1, id_ * id_
    if v is None:
        return id_, None, None, place, square, None, None
    return id_, v, 2 * v, place, square, 2 * v + square, v + square


def changed_ids(realm, version):
    return set(column(realm.diff(f"core@{version}", "core", table="t"), "id"))


@pytest.fixture
def shop(realm):
    project = realm.project("shop", create=True)
    rows = {"id": [1, 2, 3], "price": [Decimal("1.50")] * 3, "rate": [0.5, None, 0.0]}
    project.load_table("t", pl.DataFrame(rows).with_columns(day=date(2026, 1, 1)), key="id")
    return project


def test_an_update_takes_literals_as_sql_does_and_sees_the_old_row(shop):
    shop.rename_column("t", "rate", "share")
    shop.update_rows("t", "id = 1", share="0.1", day="'2026-02-03'", price="id + 1", id="id + 10")
    shop.update_rows("t", "id = 3", share="-0.0e0", price="NULL")
    rows = shop["t"].collect().rows()
    assert rows[0] == (11, Decimal(2), 0.1, date(2026, 2, 3))
    assert rows[1][0] == 2
    assert (rows[2][1], str(rows[2][2])) == (None, "-0.0")


@pytest.mark.parametrize(
    ("where", "values", "error", "said"),
    [
        ("true", {"price": "price * 1.111"}, InputError, "would change the value"),
        ("true", {"id": "7"}, InputError, "not a unique key"),
        ("id = 1", {"id": "NULL"}, InputError, "null"),
        ("true", {"day": "'soon'"}, InputError, "cannot be set"),
        ("true", {"rate": "sum(rate) OVER ()"}, InputError, "other rows"),
        ("true", {"prize": "1"}, NotFoundError, 'mean "price"'),
        ("true", {"twice": "1"}, RefusedError, "derived"),
        ("nope = 1", {"rate": "1"}, InputError, "nope"),
        ("true", {}, InputError, "Nothing to set"),
    ],
)
def test_a_bad_update_changes_nothing(shop, where, values, error, said):
    shop.derive("t", twice="id * 2")
    before = shop["t"].collect()
    with pytest.raises(error, match=said):
        shop.update_rows("t", where, **values)
    assert shop["t"].collect().equals(before)


def test_replace_where_refuses_rows_outside_it(shop):
    before = shop["t"].collect()
    for rows, where, said in [
        (before, "rate > 0", "2 rows of the new ones"),  # One condition is false, and one null.
        (before.head(1).with_columns(id=2), "rate > 0", "already has the key id=2"),
    ]:
        with pytest.raises(InputError, match=said):
            shop.load_table("t", rows, replace_where=where)
    with pytest.raises(InputError, match="outside"):
        shop.load_table("new", before, replace_where="id = 1")
    assert shop["t"].collect().equals(before)
    assert "new" not in shop


@pytest.mark.parametrize(
    "dtype",
    [
        pl.Int8,
        pl.UInt64,
        pl.Int128,
        pl.Decimal(9, 2),
        pl.String,
        pl.Float32,
        pl.Date,
        pl.Time,
        pl.Duration("ns"),
        pl.Datetime("ns", "Asia/Tokyo"),
    ],
    ids=str,
)
def test_keys_of_any_type_are_matched(realm, dtype):
    project = realm.project("p", create=True)
    rows = pl.DataFrame({"k": pl.Series([1, 2, 3, 4]).cast(dtype), "v": 0})
    project.load_table("t", rows[:3], key="k")
    with pytest.raises(InputError, match="already has the key"):
        project.load_table("t", rows[2:], "append")
    project.load_table("t", rows[1:].with_columns(v=1), "upsert")
    assert column(project["t"], "v") == [0, 1, 1, 1]


def test_changes_are_part_of_a_transaction_and_leave_injected_tables_alone(retail, team):
    with pytest.raises(ZeroDivisionError), retail.transaction():
        retail.delete_rows("sales", "id = 1")
        retail.update_rows("sales", "true", qty="0")
        assert column(retail["sales"], "qty") == [0, 0]
        raise ZeroDivisionError
    assert retail.delete_rows("sales", "qty < 5", dry_run=True).removed == 2
    assert column(retail["sales"], "qty") == [2, 1, 10]
    with pytest.raises(RefusedError, match="read-only"):
        team.delete_rows("sales", "true")


def test_the_magics_and_the_command_line(retail, shell, cli):
    shell("%project retail")
    shell("%table sales")
    shell('%update_rows sales "id = 1" price = price * 2, qty = qty + 1')
    shell("%delete_rows sales qty > 5")
    assert shell("sales.collect().rows()") == [(3, 2.5, 2), (1, 8.0, 2)]
    assert cli("update-rows", "sales", "id = 3", "qty = 7", "-p", "retail")[0] == 0
    assert cli("delete-rows", "sales", "id = 1", "-p", "retail")[0] == 0
    assert retail["sales"].collect().rows() == [(3, 2.5, 7)]


def test_an_expression_can_name_only_the_columns_that_it_may_use(realm):
    project = realm.project("p", create=True)
    project.load_table("t", rows := pl.DataFrame({"v": [5, 6]}))
    project.derive("t", twice="v * 2")
    unknown = r'unable to find column "row"; valid columns: \["v", "twice"\]'
    with pytest.raises(InputError, match=unknown):
        project.delete_rows("t", "row > 0")
    with pytest.raises(InputError, match=unknown):
        project.update_rows("t", "v = 5", v="row")
    with pytest.raises(InputError, match="derived or added"):
        project.load_table("t", rows, replace_where="twice > 0")
    assert project["t"].collect().rows() == [(5, 10), (6, 12)]


@pytest.mark.parametrize("zone", [None, "Europe/Oslo"])
def test_a_datetime_takes_a_date_but_loses_no_digit(realm, zone):
    project = realm.project("times", create=True)
    project.load_table("t", pl.DataFrame({"v": [None]}, {"v": pl.Datetime("us", zone)}))
    with pytest.raises(InputError, match="would lose digits"):
        project.update_rows("t", "true", v="'2024-05-01 10:00:00.1234567'")
    for formula, stored in [
        ("'2024-05-01 10:00:00.1234560'", "2024-05-01 10:00:00.123456"),
        ("DATE '2024-02-02'", "2024-02-02 00:00:00"),
    ]:
        project.update_rows("t", "true", v=formula)
        assert str(project["t"].collect().item().replace(tzinfo=None)) == stored


@pytest.mark.parametrize("name", ["where", "table", "dry_run", "project", "columns"])
def test_a_column_may_have_the_name_of_a_parameter(retail, shell, name):
    retail.load_table("t", pl.DataFrame({"id": [1, 2, 3], name: [0, 0, 0]}))
    retail.update_rows("t", "id = 1", **{name: "5"})
    shell("%project retail")
    shell(f'%update_rows t "id = 2" {name} = 6')
    retail.update_rows(table="t", where="id = 3", id="4")
    assert retail["t"].collect().rows() == [(1, 5), (2, 6), (4, 0)]
    retail.load_table("u", pl.DataFrame({"id": [1]}))
    retail.derive("u", **{name: "id + 1"})
    retail.derive(table="u", more="id + 2")
    assert retail["u"].collect().rows(named=True) == [{"id": 1, name: 2, "more": 3}]
    assert retail.query("SELECT :sql AS v", sql=1).collect().item() == 1


@pytest.mark.parametrize(
    ("formula", "value", "dtype"),
    [
        ("'a'", "a", pl.String),
        ("-7", -7, pl.Int64),
        ("1.5", 1.5, pl.Float64),
        ("id > 0", True, pl.Boolean),
        ("DATE '2026-01-02'", date(2026, 1, 2), pl.Date),
        ("NULL", None, pl.Null),
    ],
)
def test_a_column_of_type_null_takes_the_type_of_its_first_values(realm, formula, value, dtype):
    project, rows = realm.project("p", create=True), 2 * chunking.file_rows(2)
    project.load_table("t", pl.select(id=pl.int_range(rows), was=None))
    project.rename_column("t", "was", "v")
    project.derive("t", has="v IS NOT NULL")
    project.update_rows("t", "id < 0", v=formula)
    assert project["t"].collect_schema()["v"] == pl.Null
    project.update_rows("t", "id = 1", v=formula)
    found = project["t"].collect()
    assert found.schema["v"] == dtype
    assert found[:3].rows() == [(0, None, False), (1, value, value is not None), (2, None, False)]
    assert (found.height, found["v"].count()) == (rows, value is not None)
