"""`diff` on retyped columns, against Python's own exact comparisons."""

from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from itertools import product

import polars as pl
import pytest

from injectlab.tables.cast import differs

NUMBERS = [
    *(pl.Series([None, 0, 1, -1, 127], dtype=dtype) for dtype in (pl.Int8, pl.Int128)),
    pl.Series([None, 1, 255], dtype=pl.UInt8),
    pl.Series([1, 300, -1, 2**53, 2**53 + 1, 2**63 - 1], dtype=pl.Int64),
    pl.Series([1, 2**63, 2**64 - 1], dtype=pl.UInt64),
    pl.Series([None, 1.0, 1.5, 0.1, 2.0**53, 2.0**63, 2.0**64, float("inf")], dtype=pl.Float64),
    pl.Series([1.0, 1.5, 0.1, float("inf")], dtype=pl.Float32),
    pl.Series([None, Decimal("1.00"), Decimal("1.50"), Decimal("1.25")], dtype=pl.Decimal(9, 2)),
    pl.Series([Decimal("1.5"), Decimal("1.2"), Decimal(300)], dtype=pl.Decimal(20, 1)),
]
MOMENT = datetime(2020, 1, 1)
LATER = MOMENT + timedelta(microseconds=1)
FAMILIES = {
    "numbers": NUMBERS,
    "lists": [n.to_frame("v").select(pl.concat_list("v")).to_series() for n in NUMBERS[1:]],
    "structs": [n.to_frame("v").to_struct() for n in NUMBERS[1::2]],
    "arrays": [pl.Series([[1, 2], [1, 3], None], dtype=t) for t in (pl.Array(pl.Int8, 2), None)],
    "times": [
        pl.Series([None, MOMENT, LATER, datetime(3000, 1, 1)], dtype=pl.Datetime("us")),
        *(pl.Series([MOMENT, LATER], dtype=pl.Datetime(unit)) for unit in ("ms", "ns")),
        *(
            pl.Series([MOMENT.replace(tzinfo=UTC), None]).dt.convert_time_zone(zone)
            for zone in ("UTC", "Asia/Tokyo")
        ),
    ],
    "texts": [
        *(pl.Series(["a", "b", None], dtype=t) for t in (pl.String, pl.Categorical)),
        pl.Series(["a", "c"], dtype=pl.Enum(["c", "a"])),
        pl.Series([["a"], None]),
        pl.Series([timedelta(1), None]),
        pl.Series([None]),
    ],
    "other kinds": [pl.Series([1, None]), pl.Series([date(1970, 1, 2)]), pl.Series([[1], None])],
}


@pytest.mark.parametrize("family", FAMILIES)
def test_a_value_differs_exactly_when_python_says_so(family):
    for old, new in product(FAMILIES[family], repeat=2):
        pairs = old.to_frame("old").join(new.to_frame("new"), how="cross")
        found = pairs.select(differs(pl.col("old"), old.dtype, pl.col("new"), new.dtype))
        assert found.to_series().to_list() == [a != b for a, b in pairs.rows()], pairs


@pytest.fixture
def changes(realm, retail):
    def between(old, new, **options):
        for frame in (old, new):
            retail.load_table("t", frame, **options)
            retail.create_package("p", "t")
        return dict(realm.diff("p@1", "p").select("change", "rows").rows())

    return between


@pytest.mark.parametrize("key_type", [pl.Int8, pl.Float64, pl.String, pl.Decimal(9, 2)])
def test_rows_are_matched_by_a_retyped_key(changes, key_type):
    old = pl.DataFrame({"id": [1, 2, 300], "n": [2**53 + 1, 1, 1], "at": MOMENT, "l": [[1]] * 3})
    types = {"id": key_type, "n": pl.Float64, "at": pl.Datetime("ns"), "l": pl.List(pl.Int8)}
    found = changes(old, old.head(2).cast(types), key="id")
    assert (found["rows changed"], found["rows removed"], found.get("rows added")) == (1, 1, None)


@pytest.mark.parametrize("last", [2, 3])
def test_without_a_key_rows_differ_only_if_a_value_does(changes, last):
    found = changes(pl.DataFrame({"n": [1, 2]}), pl.DataFrame({"n": [1.0, last]}, strict=False))
    assert ("rows differ; name a key to count them" in found) == (last == 3)


def test_without_a_key_a_changed_formula_shows(realm, retail):
    for formula in ("upper(shop)", "lower(shop)"):
        retail.derive("shops", label=formula)
        retail.create_package("p", "shops")
    assert realm.diff("p@1", "p@2")["change"].to_list() == ["rows differ; name a key to count them"]


def test_without_a_key_a_collected_version_can_be_compared(realm, retail):
    retail.load_table("shops", pl.DataFrame({"shop": ["east", "west"]}))
    retail.create_package("core")
    realm.gc(timedelta(0))
    assert realm.diff("core@1", "core@2").select("table").rows() == [("shops",)]
