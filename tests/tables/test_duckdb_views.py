from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from pathlib import Path

import deltalake
import duckdb
import polars as pl
import pyarrow.parquet as pq
import pytest

from injectlab import Realm

FOLDER = "it's [a] realm?"
SPAN = timedelta(days=400, milliseconds=-1)
VALUES = {
    pl.Boolean: True,
    pl.Int8: -128,
    pl.UInt64: 2**64 - 1,
    pl.Int128: -(2**100) - 7,
    pl.UInt128: 2**127 + 1,
    pl.Float16: 1.5,
    pl.Float32: 0.1,
    pl.Float64: float("inf"),
    pl.Decimal(38, 2): Decimal("-1.25"),
    pl.String: "it's",
    pl.Categorical: "a",
    pl.Enum(["b", "a"]): "a",
    pl.Binary: b"\0\xff",
    pl.Date: date(1, 1, 1),
    pl.Time: time(23, 59, 59, 999_999),
    pl.Datetime("ms"): datetime(9999, 12, 31),
    pl.Datetime("ns"): datetime(2026, 1, 1, microsecond=1),
    pl.Datetime("us", "Asia/Kolkata"): datetime(2026, 1, 1, tzinfo=UTC),
    pl.Duration("ms"): SPAN,
    pl.Duration("us"): -SPAN,
    pl.Null: None,
    pl.List(pl.List(pl.Duration("ms"))): [[SPAN, None], None],
    pl.Array(pl.Int8, 2): [1, 2],
    pl.Struct({"n": pl.Int128, "it's": pl.String}): {"n": -1, "it's": "x"},
    pl.Map(pl.String, pl.Int64): {"a": 1},
    pl.Map(pl.Int128, pl.Duration("ms")): {-1: SPAN},
}


def view(source, table):
    database = duckdb.connect().execute("SET TimeZone = 'Asia/Tokyo'")
    database.execute(source.duckdb_views())
    return database.sql(f'FROM "{table}"')


def assert_agree(source, table):
    theirs, ours = view(source, table), source[table].collect()
    assert theirs.columns == ours.columns
    assert theirs.fetchall() == ours.rows()


@pytest.fixture
def realm(tmp_path):
    return Realm.init(tmp_path / FOLDER)


@pytest.fixture
def project(realm):
    return realm.project("p", create=True)


def test_every_type(project):
    columns = (pl.Series(str(dtype), [value, None], dtype) for dtype, value in VALUES.items())
    project.load_table("t", pl.DataFrame(columns))
    assert_agree(project, "t")


def test_renamed_derived_and_injected_columns_over_many_files(realm, project):
    rows = pl.select(id=pl.int_range(300_000), **{'a "b"': pl.int_range(300_000) % 7})
    project.load_table("t", rows[:200_000], key="id")
    project.derive("t", back="row_number() OVER (ORDER BY id DESC)", twice="id * 2")
    project.load_table("t", rows[200_000:], "append")
    project.rename_column("t", 'a "b"', "*")
    project.rename_table("t", "order")
    package = project.create_package("core")
    consumer = realm.project("c", create=True)
    consumer.inject("core")
    consumer.derive("order", own="back + 1")
    for source in (project, package, consumer):
        assert_agree(source, "order")


def test_files_with_older_schemas(project):
    project.load_table("t", pl.select(n=pl.int_range(300_000, dtype=pl.Int32), tags=None))
    project.derive("t", back="row_number() OVER (ORDER BY n DESC)")
    project.load_table("t", pl.DataFrame({"n": [2**40], "tags": [["a"]], "took": [SPAN]}), "append")
    assert len({str(pl.read_parquet_schema(Path(f).read_bytes())) for f in project.files("t")}) == 2
    assert_agree(project, "t")


def test_linked_tables(project, tmp_path):
    first = pl.DataFrame({"id": [1, 2], "day": [date(2026, 1, 1), None], "city": ["it's", "b"]})
    first.write_delta(path := tmp_path / "d", delta_write_options={"partition_by": ["day", "city"]})
    options = {"schema_mode": "merge"}
    first.with_columns(new=1.5).write_delta(path, mode="append", delta_write_options=options)
    project.link_table("t", path)
    project.derive("t", rank="row_number() OVER (ORDER BY id, new)")
    assert_agree(project, "t")
    deltalake.DeltaTable(path).delete()
    project.refresh()
    assert_agree(project, "t")


@pytest.mark.parametrize("store_schema", [False, True])
def test_sparks_timestamps_are_the_same_instants_in_any_zone(project, tmp_path, store_schema):
    noon = datetime(2026, 1, 1, 12, tzinfo=UTC)
    rows = pl.DataFrame({"at": [noon, None], "nested": [[{"at": noon}], None]})
    for _ in range(2):
        deltalake.write_deltalake(tmp_path / "delta", rows, mode="append")
    path = deltalake.DeltaTable(tmp_path / "delta").file_uris()[0]
    settings = {"use_deprecated_int96_timestamps": True, "store_schema": store_schema}
    pq.write_table(rows.to_arrow(), path, **settings)
    project.link_table("t", tmp_path / "delta")
    assert view(project, "t").fetchall() == rows.rows() * 2


def test_bytes_as_partition_values(project, tmp_path):
    rows = pl.DataFrame({"id": [1, 2], "code": [b"a'", None]})
    deltalake.write_deltalake(tmp_path / "delta", rows, partition_by=["code"])
    project.link_table("t", tmp_path / "delta")
    assert_agree(project, "t")


def test_what_duckdb_cannot_hold_is_said(project, notices):
    took = pl.Series([1001], dtype=pl.Duration("ns"))
    project.load_table("t", pl.DataFrame({"a": [1], "A": [2], "took\nDROP": took}))
    assert view(project, "t").fetchall() == [(1, 2, 1001)]
    assert "another name" in notices[-2]
    assert "nanoseconds" in notices[-1]


def test_the_magic_and_the_command_line(retail, shell, cli, monkeypatch, tmp_path):
    monkeypatch.setenv("INJECTLAB_REALM", str(tmp_path / FOLDER))
    shell("%project retail")
    assert shell("%duckdb_views") == retail.duckdb_views()
    retail.drop_table("shops", force=True)
    version = retail.create_package("core", ["sales"])
    retail.derive("sales", total="price * qty")
    assert cli("duckdb-views", "-p", "retail")[1] == retail.duckdb_views() + "\n"
    assert cli("duckdb-views", "--package", "core")[1] == version.duckdb_views() + "\n"
