"""A folder of daily files, as its subscribers see it."""

from collections import Counter
from datetime import date
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from injectlab.errors import InputError
from injectlab.store.records.base import new_id
from injectlab.tables.load.path_dates import date_in
from tests.flows.products.feed import day

TOTALS = "SELECT day, sum(n) AS total FROM stg_sales GROUP BY day"


@pytest.fixture(autouse=True)
def in_tmp_path(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def write(path, *numbers):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text("".join(f"{line}\n" for line in ("n", *numbers)))


def subscriber(realm, shop):
    shop.create_package(shop.name)
    mart = realm.project(f"{shop.name}_mart", create=True)
    mart.subscribe(shop.name)
    mart.add_pipeline("totals", "sales", sql=TOTALS, date_column="day")
    assert mart.sync().ok
    return mart


@pytest.mark.parametrize(
    ("path", "expected"),
    [
        *((f"s_2026{s}03{s}01.csv", day(1)) for s in ("", "-", "_", ".", "/")),
        ("20260301T0200.csv", day(1)),
        ("20260301020000.csv", day(1)),
        ("day=2026-03-01/20260302.csv", day(1)),
        ("year=2026/month=3/day=1/part-0.parquet", day(1)),
        ("20269999-2026-03-01.csv", day(1)),
        *(
            (name, None)
            for name in ("01-03-2026", "2026-03", "2026-02-30", "120260301", "2026-0301")
        ),
    ],
)
def test_dates_in_paths(path, expected):
    assert date_in(path) == expected


@pytest.mark.parametrize(
    ("data", "options", "expected"),
    [
        ("2020-01-01", {}, {day(1): 3, date.today(): 4}),
        ("2020-01-01/**/*.csv", {}, {day(1): 3, date.today(): 4}),
        ("2020-01-01", {"asset_date": day(9)}, {day(9): 7}),
        ("2020-01-01", {"asset_date": "today"}, {date.today(): 7}),
        ("2020-01-01", {"mode": "replace"}, {date.today(): 7}),
        ("2020-01-01/2026-03-01/a.csv", {}, {date.today(): 1}),
    ],
)
def test_which_loads_are_dated_by_their_files(realm, data, options, expected):
    for name, number in [("2026-03-01/a", 1), ("2026-03-01/b", 2), ("more", 4)]:
        write(f"2020-01-01/{name}.csv", number)
    shop = realm.project("shop", create=True)
    shop.load_table("sales", data, **{"mode": "append"} | options)
    mart = subscriber(realm, shop)
    assert dict(mart["totals"].collect().rows()) == expected
    assert mart.assets().height == len(expected)


NIGHTS = st.dictionaries(st.integers(2, 5), st.lists(st.integers(1, 2), max_size=2), min_size=1)


@settings(max_examples=6)
@given(st.lists(NIGHTS, min_size=2, max_size=4))
def test_late_grown_corrected_and_equal_files_count_for_their_own_dates(realm, nights):
    folder, files = new_id(), {}
    shop, mart = realm.project(f"shop_{folder}", create=True), None
    for night in [{1: [1]}, *nights]:
        files |= night
        for number, rows in night.items():
            write(f"{folder}/{day(number)}.csv", *rows)
        shop.load_table("sales", folder, "append", if_changed="replace")
        mart = mart or subscriber(realm, shop)
        shop.create_package(shop.name)
        assert mart.sync().ok
        expected = Counter({day(number): sum(rows) for number, rows in files.items()})
        assert dict(mart["totals"].collect().rows()) == +expected


def test_a_file_that_equals_another_days_is_loaded_but_a_copy_is_not(realm):
    shop = realm.project("shop", create=True)
    for name in ("2026-03-01", "2026-03-02", "2026-03-02 (copy)", "2026-03-03"):
        write(f"in/{name}.csv", 5)
        shop.load_table("sales", "in", "append")
    totals = subscriber(realm, shop)["totals"].collect()
    assert dict(totals.rows()) == {day(1): 5, day(2): 5, day(3): 5}


@pytest.mark.parametrize("rows", [0, 120_000])
def test_a_bad_value_is_reported_with_its_file_and_its_row_there(realm, rows):
    shop = realm.project("shop", create=True)
    write("in/1.csv", 1)
    shop.load_table("sales", "in", "append")
    if rows:
        write("in/2.csv", *range(rows))
    write("in/3.csv", *range(rows), 7, "oops", *range(rows))
    with pytest.raises(InputError, match=f'3.csv" cannot be read.* row {rows + 2:,} holds "oops"'):
        shop.load_table("sales", "in", "append")
