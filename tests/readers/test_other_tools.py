"""Frames, files and databases as pandas, Hive and PostgreSQL leave them."""

import bz2
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal

import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from pyarrow import feather

from injectlab.errors import InputError, NotFoundError


@pytest.fixture(params=["frame", "table", "parquet", "feather"])
def load_pandas(request, load, tmp_path):
    def load_pandas(frame):
        path = tmp_path / f"data.{request.param}"
        if request.param == "parquet":
            frame.to_parquet(path, row_group_size=2)
        elif request.param == "feather":
            feather.write_feather(frame, path)
        else:
            return load(frame if request.param == "frame" else pa.table(frame))[0]
        return load(path)[0]

    return load_pandas


@pytest.mark.parametrize(
    ("index", "expected"),
    [
        (pd.RangeIndex(30, 0, -10, name="depth"), {"depth": [30, 20, 10]}),
        (pd.RangeIndex(2020, 2023), {"index": [2020, 2021, 2022]}),
        (pd.RangeIndex(-1, 2), {"index": [-1, 0, 1]}),
        (pd.RangeIndex(5, 8), {}),
    ],
)
def test_an_index_is_kept_unless_it_is_row_numbers(load_pandas, index, expected):
    frame = load_pandas(pd.DataFrame({"v": [5, 6, 7]}, index=index))
    assert frame.to_dict(as_series=False) == {**expected, "v": [5, 6, 7]}


def test_an_index_that_is_left_out_is_announced_and_appends_follow_the_table(load):
    assert "unnamed index" in load(pd.DataFrame({"v": [1, 2]}, index=[101, 205]))[1]
    chunk = pd.DataFrame({"v": [1, 2]}, index=[2000, 2001])
    assert load(chunk, like=pl.Schema({"v": pl.Int64}))[0].columns == ["v"]


def test_periods_intervals_and_offsets(load_pandas):
    frame = pd.DataFrame(
        {
            "month": pd.PeriodIndex(["2024-01", None], freq="M"),
            "span": pd.interval_range(0, 2),
            "at": pd.to_datetime(["2024-01-01T10:00+05:45", None]),
        }
    )
    assert load_pandas(frame).rows() == [
        ("2024-01", "(0, 1]", datetime(2024, 1, 1, 4, 15, tzinfo=UTC)),
        (None, "(1, 2]", None),
    ]


class Point:
    wkb = b"\x01\x01"


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        ([datetime(2024, 1, 5), 45300, None], ["2024-01-05 00:00:00", "45300", None]),
        ([date(2024, 1, 5), time(9)], ["2024-01-05", "09:00:00"]),
        ([timedelta(hours=1), 5], ["1:00:00", "5"]),
        ([[date(2024, 1, 5)], [5]], ["[datetime.date(2024, 1, 5)]", "[5]"]),
        ([[date(2024, 1, 5), None], None], [[date(2024, 1, 5), None], None]),
        ([1.5, True], ["1.5", "True"]),
        (
            [date(2024, 1, 5), datetime(2024, 1, 6, 9)],
            [datetime(2024, 1, 5), datetime(2024, 1, 6, 9)],
        ),
        (
            [datetime(2024, 1, 5), datetime(2024, 1, 5, tzinfo=UTC)],
            ["2024-01-05 00:00:00", "2024-01-05 00:00:00+00:00"],
        ),
        ([Point(), None], [Point.wkb, None]),
    ],
)
def test_mixed_objects_keep_their_values(load, values, expected):
    assert load(pd.Series(values, dtype=object))[0].to_series().to_list() == expected


def test_sparse_columns(load):
    sparse = pd.DataFrame(
        {"n": pd.arrays.SparseArray([0, 3]), "x": pd.arrays.SparseArray([None, 1.5])}
    )
    assert load(sparse)[0].rows() == [(0, None), (3, 1.5)]


def write_parts(folder, *columns):
    for number, column in enumerate(columns):
        pl.DataFrame({"^v*$": column}).write_parquet(folder / f"{number}.parquet")


FINE, FAR = datetime(2024, 1, 1, 0, 0, 0, 1), datetime(9999, 12, 31)


@pytest.mark.parametrize(
    ("one", "other", "expected"),
    [
        ([1], [2.5, None], [1, 2.5, None]),
        ([2**60 + 1], [2.0], [2**60 + 1, 2]),
        ([1], [Decimal("2.25")], [1, Decimal("2.25")]),
        ([[1]], [[2.5]], [[1], [2.5]]),
        (pl.Series([FAR], dtype=pl.Datetime("ms")), [FINE], [FAR, FINE]),
        ([FAR], pl.Series([FINE], dtype=pl.Datetime("ns")), [FAR, FINE]),
        ([date(2024, 1, 1)], [FINE], [datetime(2024, 1, 1), FINE]),
    ],
)
def test_files_of_different_types_get_one_that_is_exact(load, tmp_path, one, other, expected):
    write_parts(tmp_path, one, other)
    assert load(tmp_path)[0].to_series().to_list() == expected


def test_schema_settles_types_that_nothing_holds(load, tmp_path):
    write_parts(tmp_path, [2**60 + 1], [2.5])
    with pytest.raises(InputError, match="one type in schema"):
        load(tmp_path)
    frame, _ = load(tmp_path, schema={"^v*$": "Decimal"})
    assert frame.to_series().to_list() == [2**60 + 1, Decimal("2.5")]


def test_parts_without_a_suffix(load, tmp_path):
    for name in "000000_0", "000001_0", "000001_0.bak":
        pq.write_table(pa.table({"n": [int(name[5])]}), tmp_path / name)
    assert load(tmp_path)[0]["n"].to_list() == [0, 1]
    (text := tmp_path / "text").mkdir()
    (text / "part-0").write_text("n\n7\n")
    with pytest.raises(NotFoundError, match="Set format"):
        load(text)
    assert load(text, format="csv")[0].rows() == [(7,)]


@pytest.mark.parametrize("pack", [bytes, bz2.compress])
def test_text_may_start_as_bzip2_does(load_text, pack):
    assert load_text(pack(b"BZh9,n\n1,2\n"))[0].to_dicts() == [{"BZh9": 1, "n": 2}]


def test_a_database_in_another_encoding(load, postgres):
    postgres.run("CREATE DATABASE latin ENCODING 'LATIN1' TEMPLATE template0")
    uri = postgres.uri.replace(postgres.name, "latin")
    frame, _ = load(uri, query="SELECT chr(233) AS \"größe\", length('é') AS n")
    assert frame.to_dicts() == [{"größe": "é", "n": 1}]


@pytest.mark.parametrize(
    "value",
    [
        "'infinity'::date",
        "'-infinity'::timestamptz",
        "4000000000::oid",
        "'24:00'::time",
        "'09:30'::time",
        "1.25::numeric",
        "'NaN'::numeric",
        "1.25::money",
        "'36 hours'::interval",
        "'1 month'::interval",
    ],
)
def test_an_item_of_an_array_is_read_as_a_single_value_is(load, postgres, value):
    arrays = f"(ARRAY[{value}, NULL]), ('{{}}'), (NULL)"
    frame, _ = load(postgres.uri, query=f"SELECT {value} AS one, v FROM (VALUES {arrays}) t(v)")
    assert frame["v"].to_list() == [[frame["one"][0], None], [], None]
