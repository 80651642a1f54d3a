"""How frames and their values show in a notebook."""

import datetime as dt
import pickle
from decimal import Decimal

import duckdb
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from injectlab.display import texts


@pytest.fixture
def shown(retail, shell):
    retail.load_table("t", pl.select(n=pl.int_range(1000, 2000), half=pl.int_range(1000) / 2))
    retail.describe_table("t", columns={"half": {"unit": "kg", "format": ".3f"}})
    retail.create_package("big", tables="t")
    shell("%project team\n%inject big")

    def text(cell):
        bundle = shell.shown(cell)
        assert "plan" not in bundle["text/html"].lower()
        return bundle["text/plain"]

    return text


@pytest.mark.parametrize(
    ("cell", "expected"),
    [
        ("t.head()", range(1000, 1005)),
        ("t.head(60)", range(1000, 1060)),
        ("t.tail(2)", [1998, 1999]),
        ("t.fill_null(0).first()", [1000]),
        ("t[3:5]", [1003, 1004]),
        ("t.filter(pl.col('half') > 498).drop('half')", [1997, 1998, 1999]),
        ("t.select(pl.col(c) * 2 for c in ['n']).limit(2)", [2000, 2002]),
        ("t.with_columns(n=-pl.col('n')).rename({'half': 'h'}).head(1)", [-1000]),
        ("q = %query SELECT n FROM t ORDER BY n DESC\nq.head(2)", [1999, 1998]),
    ],
)
def test_a_cheap_frame_shows_its_rows(shown, cell, expected):
    firsts = [line.split()[0] for line in shown(cell).splitlines()]
    assert [int(text) for text in firsts if text.lstrip("-").isdigit()] == list(expected)


@pytest.mark.parametrize(
    "cell",
    [
        "t.sort('n').head()",
        "t.group_by('half').agg(pl.col('n').sum())",
        "t.join(t, on='half')",
        "t.select(pl.col(c).sum() for c in ['n', 'half'])",
        "t.filter(pl.col('n') > pl.col('n').mean().over('half'))",
        "t.with_columns(n=pl.col('n').map_elements(lambda n: print('ran'), pl.Int64))",
        "t.fill_null(strategy='mean')",
        "pl.concat([t, t])",
    ],
)
def test_any_other_frame_shows_its_columns(shown, shell, cell):
    hint, names, types = shown(cell).splitlines()
    assert ".collect()" in hint and "half" in names and "Float64" in types
    assert "ran" not in shell.out


def test_units_and_formats_stay_only_with_their_own_columns(shown):
    for cell in ["t.head()", "t.select('half').head()"]:
        assert "(kg)" in shown(cell) and "0.500" in shown(cell)
    for cell in ["t.select(half='n')", "t.select(pl.col('n').alias('half'))"]:
        assert "(kg)" not in shown(cell) and "injected" not in shown(cell)


def test_a_cut_result_says_how_to_see_more(shown):
    assert "… and 992 more rows. .head(60)" in shown("t")
    assert "… and more rows. .head(60)" in shown("%query SELECT * FROM t")


@pytest.mark.parametrize("cell", ["t.select('nope')", "t.sort('nope')", "t.cast(pl.Int8)"])
def test_a_frame_that_fails_shows_one_error(shown, shell, cell):
    assert shown(cell).startswith("The rows cannot be shown")
    assert shell.out.count("cannot be shown") == 1 and "Traceback" not in shell.out


def test_other_libraries_take_a_table_for_a_lazy_frame(team, sales):
    table = team["sales"].head(2)
    assert duckdb.sql('SELECT sum(id) FROM "table"').fetchall() == [(4,)]
    assert pickle.loads(pickle.dumps(table)).collect().equals(sales.head(2))


@given(st.sampled_from([(32, pl.Float32), (64, pl.Float64)]), st.data())
def test_a_float_reads_back_as_itself(kind, data):
    column = pl.Series([data.draw(st.floats(width=kind[0], allow_nan=False))], dtype=kind[1])
    assert pl.Series(map(float, texts(column)), dtype=kind[1]).equals(column)


@pytest.mark.parametrize(
    ("column", "spec", "text"),
    [
        (pl.Series([4000123412349999.0]), None, "4000123412349999.0"),
        (pl.Series([0.1], dtype=pl.Float32), None, "0.1"),
        (pl.Series([2**53 + 1]), ",.2f", "9,007,199,254,740,993.00"),
        (pl.Series([Decimal(0)], dtype=pl.Decimal(20, 8)), None, "0.00000000"),
        (pl.Series([1]).cast(pl.Datetime("ns")), None, "1970-01-01 00:00:00.000000001"),
        (pl.Series([1]).cast(pl.Time), None, "00:00:00.000000001"),
        (pl.Series([dt.time(9, 30)]), None, "09:30:00"),
    ],
)
def test_a_value_is_shown_as_it_is_stored(column, spec, text):
    assert texts(column, spec) == [text]


def test_a_table_read_from_its_package_is_not_called_injected(realm, retail):
    shown = realm.package("core")["sales"]._repr_mimebundle_()
    for form in ("text/plain", "text/html"):
        assert "in package core@1 (source: retail)" in shown[form]
        assert "injected" not in shown[form]
