"""A table's profile, against DuckDB and against counting in Python."""

import datetime as dt
import json
from collections import Counter
from decimal import Decimal
from math import inf, isfinite, nan

import duckdb
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from injectlab import InputError, NotFoundError
from injectlab.commands.cli import main
from injectlab.tables.profiling import measure
from injectlab.tables.profiling.commands import profile_frame
from tests.tables.test_round_trips import NAMES, SERIES


def profile_of(values):
    return profile_frame("t", pl.LazyFrame({"x": values}), None, exact=False)["x"]


@pytest.fixture(params=["held", "streamed"])
def project(request, realm, monkeypatch):
    if request.param == "streamed":
        monkeypatch.setattr(measure, "MAX_CELLS_IN_MEMORY", 1)
    return realm.project("p", create=True)


def test_figures_agree_with_duckdb_on_many_row_groups(project):
    db = duckdb.connect()
    db.sql("""CREATE TABLE t AS SELECT
        CASE WHEN i % 7 > 0 THEN (i * i) % 1009 - 500 END AS whole,
        (i % 5000 / 7)::DECIMAL(12, 3) AS price,
        sqrt(i) / 1000 AS root,
        DATE '2020-01-01' + (i % 900)::INT AS day,
        TIMESTAMP '2020-01-01' + to_seconds(i) AS moment,
        CASE WHEN i % 11 > 0 THEN 'w' || floor(sqrt(i % 400))::INT END AS word
        FROM range(300000) r(i)""")
    project.load_table("t", db.table("t").pl())
    profile = project.profile_table("t")
    assert (profile.rows, len(profile.columns)) == (300_000, 6)
    for c in profile.columns:
        sql = "count(*) - count(x), count(DISTINCT x), min(x)::TEXT, max(x)::TEXT"
        rows = db.sql(f"SELECT {c.name} AS x FROM t")
        assert (c.nulls, c.distinct, c.min, c.max) == rows.aggregate(sql).fetchall()[0]
        assert not c.approximate
        if c.name == "word":
            top = rows.filter("x IS NOT NULL").aggregate("x, count(*) AS n").order("n DESC, x")
            assert list(c.frequent) == top.limit(5).fetchall()
            continue
        assert 8 <= len(c.histogram) <= 20
        for at, (start, _) in enumerate(c.histogram):
            onward = rows.filter(f"x >= '{start}'").count("*").fetchall()[0][0]
            assert sum(size for _, size in c.histogram[at:]) == onward


def test_every_type_with_values_with_nulls_alone_and_with_no_rows(project):
    frame = pl.DataFrame({str(number): series for number, series in enumerate(SERIES)})
    project.load_table("t", pl.concat([frame, frame[:1]]))
    for found, series in zip(project.profile_table("t").columns, SERIES, strict=True):
        is_null = series.dtype == pl.Null
        assert (found.nulls, found.distinct) == ((4, 0) if is_null else (1, 2)), found
        drawn = sum(size for _, size in found.histogram + found.frequent) + found.nan
        assert drawn == (0 if is_null or series.dtype.is_nested() else 3), found
        if series.dtype.is_integer() or series.dtype.is_decimal():
            assert (Decimal(found.max), Decimal(found.min)) == tuple(series[:2])
    for rows in (0, 2):
        project.load_table(f"blank{rows}", frame.clear(rows))
        found = project.profile_table(f"blank{rows}").columns
        assert {(c.nulls, c.distinct, c.min, c.histogram, c.frequent) for c in found} == {
            (rows, 0, None, (), ())
        }


def test_awkward_names(project):
    project.load_table("t", pl.DataFrame({name: [n] for n, name in enumerate([*NAMES, "count"])}))
    found = project.profile_table("t").columns
    assert [(c.name, c.min) for c in found] == [
        (c, str(n)) for n, c in enumerate([*NAMES, "count"])
    ]
    assert [c.name for c in project.profile_table("t", ["^.*$", ""]).columns] == ["^.*$", ""]


@settings(max_examples=150, derandomize=True, deadline=None)
@given(
    st.one_of(
        st.tuples(st.just(dtype), st.just(parse), st.lists(values, min_size=1, max_size=8))
        for dtype, parse, values in [
            (pl.Int8, int, st.integers(-128, 127)),
            (pl.Int128, int, st.integers(-(2**127), 2**127 - 1)),
            (pl.UInt128, int, st.integers(2**128 - 99, 2**128 - 1)),
            (pl.Decimal(38, 30), Decimal, st.decimals(-(10**7), 10**7, places=30)),
            (pl.Float64, float, st.floats()),
            (pl.Float32, lambda x: pl.Series([float(x)], dtype=pl.Float32)[0], st.floats(width=32)),
            (pl.Float16, lambda x: pl.Series([float(x)], dtype=pl.Float16)[0], st.floats(width=16)),
            (pl.Date, dt.date.fromisoformat, st.dates()),
            (pl.Time, dt.time.fromisoformat, st.times()),
        ]
    )
)
def test_each_value_is_counted_in_the_bin_that_its_label_names(case):
    dtype, parse, values = case
    found = profile_of(pl.Series(values, dtype=dtype))
    starts = [parse(start) for start, _ in found.histogram]
    finite = [value for value in values if not isinstance(value, float) or isfinite(value)]
    expected = Counter(max(start for start in starts if start <= value) for value in finite)
    assert [size for _, size in found.histogram] == [expected[start] for start in starts]
    assert starts == sorted(set(starts))
    assert len(starts) <= 20
    assert found.nan + found.infinite == len(values) - len(finite)


def test_nan_and_infinities_are_counted_apart():
    found = profile_of([nan, -nan, inf, -inf, 0.0, -0.0, 0.3, None])
    assert (found.nulls, found.distinct, found.nan, found.infinite) == (1, 5, 2, 2)
    assert (found.min, found.max, found.histogram[-1]) == ("-inf", "inf", ("0.28", 1))
    assert (profile_of([nan]).min, profile_of([nan, inf]).histogram) == (None, ())


def test_dates_that_python_cannot_hold():
    days = pl.Series([0, 3_000_000, 2**31 - 1], dtype=pl.Int32).cast(pl.Date)
    assert (profile_of(days[:2]).min, profile_of(days[:2]).max) == ("1970-01-01", "+10183-09-21")
    assert profile_of(days).max == "2147483647 days"


def test_an_estimate_is_marked_and_close_and_all_else_stays_exact(realm, monkeypatch):
    monkeypatch.setattr(measure, "MAX_EXACT_DISTINCT", 50_000)
    monkeypatch.setattr(measure, "SAMPLE_SIZE", 20_000)
    row = pl.int_range(200_000)
    text = pl.when(row % 100 == 1).then(pl.lit("n/a")).when(row % 10 > 0).then(row.cast(pl.String))
    project = realm.project("p", create=True)
    columns = {"id": row, "x": row / 7, "text": text, "bytes": text.cast(pl.Binary)}
    columns |= {"pair": pl.struct(row), "list": pl.concat_list(row), "few": row % 9, "no": None}
    project.load_table("t", pl.select(**columns))
    rough, exact = project.profile_table("t"), project.profile_table("t", exact=True)
    assert [c.approximate for c in rough.columns] == [True] * 6 + [False] * 2
    assert [c.distinct for c in exact.columns[:3]] == [200_000, 200_000, 178_001]
    for one, other in zip(rough.columns, exact.columns, strict=True):
        assert one.distinct == pytest.approx(other.distinct, rel=0.03)
        for field in ("nulls", "min", "max", "histogram"):
            assert getattr(one, field) == getattr(other, field)
    assert rough["text"].frequent[0] == ("n/a", 2000)
    assert "≈" in repr(rough)
    assert "≈" not in repr(exact)


def test_any_version_of_a_package_and_nothing_is_written(realm, retail, sales):
    retail.load_table("sales", sales.head(1))
    retail.create_package("core")
    before = set(realm.path.rglob("*"))
    assert realm.profile_table("sales", package="core@1")["qty"].max == "10"
    assert realm.profile_table("sales", package="core")["qty"].max == "2"
    assert realm.package("core@1").profile_table("sales", "qty", exact=True)["qty"].max == "10"
    assert set(realm.path.rglob("*")) == before
    with pytest.raises(NotFoundError, match='Did you mean "qty"'):
        retail.profile_table("sales", "qtyy")
    with pytest.raises(InputError, match="name a package"):
        realm.profile_table("sales")


def test_the_magic_and_the_command_line(realm, retail, shell, capsys):
    retail.load_table("big", pl.DataFrame({"n": [2**63 - 1], "<b>": ["<i>"]}))
    shell(f"%realm {realm.path}\n%project retail")
    shown = shell.shown("%profile_table big")
    assert "9223372036854775807" in shown["text/plain"]
    assert "&lt;i&gt; (1)" in shown["text/html"]
    assert shell("%profile_table sales --package core@1 --columns qty")["qty"].distinct == 3
    assert main(["profile-table", "big", "-p", "retail", "--realm", str(realm.path), "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["columns"][0]["max"] == "9223372036854775807"


def test_a_space_at_the_end_of_a_value_can_be_seen(retail):
    retail.load_table("t", pl.DataFrame({"city": ["Oslo", "Oslo ", ""]}))
    assert '"" (1), Oslo (1), "Oslo " (1)' in repr(retail.profile_table("t"))
