"""`diff`, against Python's own exact comparisons."""

from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from itertools import product

import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from injectlab import InputError, Realm
from injectlab.sharing.packages import row_diff
from injectlab.store.files import chunking
from injectlab.tables import keys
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


def in_small_pieces(patch):
    for module, name, size in [
        (chunking, "MIN_FILE_ROWS", 2),
        (chunking, "MAX_FILE_ROWS", 2),
        (keys, "MAX_KEYS_HELD", 5),
        (row_diff, "MAX_ROWS_COMPARED", 4),
        (row_diff, "MAX_CELLS_COMPARED", 4),
    ]:
        patch.setattr(module, name, size)


KEYED_ROWS = st.dictionaries(
    st.integers(0, 11), st.tuples(st.sampled_from([None, 1]), st.sampled_from([None, "a"]))
)


@settings(max_examples=25)
@given(shared=st.integers(0, 5), old=KEYED_ROWS, new=KEYED_ROWS, is_own_key=st.booleans())
def test_rows_differ_as_in_two_dictionaries(tmp_path_factory, shared, old, new, is_own_key):
    old, new = (dict.fromkeys(range(-shared, 0), (1, "a")) | rows for rows in (old, new))
    realm = Realm(tmp_path_factory.mktemp("realm"))
    project, schema = realm.project("p", create=True), {"*": int, "row": int, "old": str}
    with pytest.MonkeyPatch.context() as patch:
        in_small_pieces(patch)
        for name, rows in [("before", old), ("after", new)]:
            frame = pl.DataFrame([(k, *row) for k, row in rows.items()], schema, orient="row")
            project.load_table("t", frame, key="*" if is_own_key else None)
            project.create_package(name)
        found = realm.diff("before", "after", table="t", key="*").collect().rows()
    expected = []
    for k in new | old:
        if old.get(k) != new.get(k):
            change = "added" if k not in old else "removed" if k not in new else "changed"
            was, now = old.get(k, (None, None)), new.get(k, (None, None))
            expected.append((change, k, was[0], now[0], was[1], now[1]))
    assert found == expected


def test_a_key_that_repeats_one_in_a_shared_file_is_refused(realm, retail, monkeypatch):
    in_small_pieces(monkeypatch)
    for ids in (range(12), [3]):
        retail.load_table("t", pl.DataFrame({"id": ids}), "append")
        retail.create_package("p", "t")
    with pytest.raises(InputError, match=r'the new "t": it has 1 duplicate value, such as id=3'):
        realm.diff("p@1", "p@2", table="t", key="id")


def test_both_zeros_are_one_key_however_keys_are_split(changes, monkeypatch):
    in_small_pieces(monkeypatch)
    old = pl.DataFrame({"id": [0.0, float("nan"), *range(1, 30)], "n": 1}, strict=False)
    new = old.with_columns(id=pl.Series([-0.0, -float("nan"), *map(float, range(1, 30))]), n=2)
    assert changes(old, new, key="id") == {"rows changed": 31}


def test_a_change_in_the_last_of_a_thousand_columns_is_found(changes):
    old = pl.DataFrame({f"c{n}": [1, 2] for n in range(1000)})
    assert changes(old, old.with_columns(c999=pl.Series([1, 1])), key="c0") == {"rows changed": 1}
