import random
from datetime import date, timedelta

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from polars.testing.parametric import dataframes

from injectlab.metadata.matching.columns import match_columns
from injectlab.metadata.matching.names import fold
from injectlab.metadata.matching.tables import match_tables
from injectlab.metadata.matching.types import is_widening
from injectlab.metadata.profiles import ColumnProfile, TableProfile, profile
from tests.metadata.changes import HEADERS, headers, orders, parse


def matched(old, new, match=match_columns):
    """`{old name: (new name, basis)}` for two frames, two profiles or two lists of profiles."""
    old, new = (profile("t", x) if isinstance(x, pl.DataFrame) else x for x in (old, new))
    ours, theirs = (getattr(x, "columns", x) for x in (old, new))
    return {ours[i].name: (theirs[m.index].name, m.basis) for i, m in match(old, new).items()}


def changed(old, new):
    return {name: to for name, to in matched(old, new).items() if to != (name, "name")}


@pytest.mark.parametrize("shuffled", [False, True])
def test_headers_alone_find_most_renames(shuffled):
    renames = found = wrong = 0
    for line in HEADERS.values():
        old, new, truth = parse(line)
        if shuffled:
            random.Random(1).shuffle(new)
        pairs = matched(headers("t", old), headers("t", new))
        renames += sum(a != b for a, b in truth.items())
        found += sum(a != b == truth.get(a) for a, (b, _) in pairs.items())
        bases = [basis for a, (b, basis) in pairs.items() if truth.get(a) != b]
        assert set(bases) <= {"guess"}
        wrong += len(bases)
    assert found >= 0.9 * renames
    assert wrong <= 2


@pytest.mark.parametrize(
    ("old", "new"), [("UnitPrice", "unit_price"), ("Código", "CODIGO"), ("a/b (c)", "A-B c")]
)
def test_case_and_punctuation_fold_away(old, new):
    assert fold(old) == fold(new)


@pytest.mark.parametrize(
    ("old", "new"),
    [("rate", "rate %"), ("A+", "A-"), ("A", "A-"), ("p1.5", "p15"), ("<5", ">5"), ("_", ".")],
)
def test_marks_that_carry_meaning_do_not(old, new):
    assert fold(old) != fold(new)


def test_a_spelling_that_fits_two_columns_is_only_a_guess():
    pairs = matched(headers("t", ["UserId"]), headers("t", ["user_id", "userid"]))
    assert pairs["UserId"][1] == "guess"


def test_a_close_rival_is_named_in_the_evidence():
    (match,) = match_columns(
        headers("t", ["fare"]), headers("t", ["fare_usd", "fare_eur"])
    ).values()
    assert 'or perhaps "fare_' in match.evidence


def test_values_find_renames_that_names_and_order_do_not():
    before = orders()
    after = before.rename({name: f"c{at}" for at, name in enumerate(before.columns)})
    expected = {a: (b, "guess") for a, b in zip(before.columns, after.columns, strict=True)}
    assert matched(before, after[:, ::-1]) == expected
    assert matched(before, after.reverse()) == expected


def test_distributions_find_renames_when_the_rows_are_new_too():
    before, after = (orders(start, 300).drop("shipped_to") for start in (0, 5000))
    names = {name: f"c{at}" for at, name in enumerate(before.columns)}
    expected = {old: (new, "guess") for old, new in names.items()}
    assert matched(before, after.rename(names)[:, ::-1]) == expected


def test_another_column_in_the_place_of_a_dropped_one_is_not_proposed():
    before = orders()
    after = before.with_columns(amount=pl.col("id") % 7 / 10).rename({"amount": "rating"})
    assert "amount" not in matched(before, after)


def test_swapped_names_are_noticed_and_untangled():
    before = orders()
    after = before.rename({"billed_to": "shipped_to", "shipped_to": "billed_to"})
    assert changed(before, after.select(before.columns)) == {
        "billed_to": ("shipped_to", "guess"),
        "shipped_to": ("billed_to", "guess"),
    }


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("amount", pl.col("amount") * 100),
        ("status", pl.col("status").replace({"open": "gold", "paid": "tin", "void": "lead"})),
        ("email", pl.format("+44 20 {}", pl.col("id") * 37)),
    ],
)
@pytest.mark.parametrize("start", [0, 5000])
def test_a_reused_name_is_noticed_even_when_respelled(name, values, start):
    after = orders(start).with_columns(values.alias(name))
    assert changed(orders(), after) == {name: (name, "reused")}
    assert changed(orders(), after.rename({name: name.upper()})) == {name: (name.upper(), "reused")}


def test_ordinary_new_data_raises_no_doubt():
    before = orders()
    assert changed(before, orders(100_000)) == {}
    assert changed(before, before.reverse()) == {}
    assert changed(before, before.with_columns(pl.col("amount") * 1.1, day=date(2030, 1, 1))) == {}


def test_a_date_and_its_text_are_the_same_values():
    days = pl.DataFrame({"a": [date(2024, 1, 1) + timedelta(n * n) for n in range(20)]})
    assert matched(days, days.select(z=pl.col("a").cast(pl.String))) == {"a": ("z", "guess")}


def test_keys_and_ids_count():
    old = TableProfile(
        "t", (ColumnProfile("x", "Int64", key=True), ColumnProfile("a", "Int64", id="1"))
    )
    new = TableProfile(
        "t", (ColumnProfile("y", "Int64", key=True), ColumnProfile("b", "Int64", id="1"))
    )
    assert matched(old, new) == {"x": ("y", "guess"), "a": ("b", "identity")}


def test_a_wide_table_is_matched_through_a_shortlist():
    pick = random.Random(0)
    before = pl.DataFrame({f"m{n}": [pick.random() for _ in range(20)] for n in range(150)})
    after = before.rename(lambda name: f"x{int(name[1:]) * 7 % 151}")
    pairs = matched(before, after[:, ::-1])
    assert [pairs[name][0] for name in before.columns] == after.columns


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        (pl.Int32, pl.Int64, True),
        (pl.UInt32, pl.Int64, True),
        (pl.Int32, pl.UInt64, False),
        (pl.Int32, pl.Float64, True),
        (pl.Int32, pl.Float32, False),
        (pl.Int64, pl.Float64, False),
        (pl.Float32, pl.Float64, True),
        (pl.Float32, pl.Int64, False),
        (pl.Int32, pl.Decimal(12, 2), True),
        (pl.Decimal(10, 2), pl.Decimal(12, 4), True),
        (pl.Decimal(10, 2), pl.Decimal(10, 4), False),
        (pl.Decimal(10, 2), pl.Float64, False),
        (pl.Datetime("ms"), pl.Datetime("us"), True),
        (pl.Datetime("us"), pl.Datetime("ns"), False),
        (pl.Datetime("us"), pl.Datetime("us", "UTC"), False),
        (pl.Enum(["a"]), pl.Enum(["a", "b"]), True),
        (pl.Categorical(), pl.String, True),
        (pl.Int64, pl.String, False),
    ],
)
def test_widenings(old, new, expected):
    assert is_widening(ColumnProfile("c", str(old)), ColumnProfile("c", str(new))) is expected


def test_tables_are_found_by_name_columns_and_values():
    people = headers("tbl_cust", ["id", "name", "email", "city"])
    old = [profile("orders", orders()), people, headers("audit", ["id", "name"])]
    new = [
        headers("customers", ["customer_id", "name", "email", "town"]),
        profile("archive", orders(9000)),
        profile("sales", orders()),
        headers("colours", ["id", "name"]),
    ]
    assert matched(old, new, match_tables) == {
        "orders": ("sales", "guess"),
        "tbl_cust": ("customers", "guess"),
    }


def test_two_lookup_tables_are_not_one_for_sharing_ids():
    sizes = pl.DataFrame({"id": [1, 2, 3], "name": ["small", "medium", "large"]})
    fruit = sizes.with_columns(name=pl.Series(["apple", "lemon", "cherry"]))
    assert match_tables([profile("sizes", sizes)], [profile("fruit", fruit)]) == {}
    assert match_tables([profile("sizes", sizes)], [profile("fruit", sizes)])


def test_a_table_name_that_was_reused_or_traded_is_noticed():
    first, second = profile("a", orders()), profile("b", orders(900))
    other = headers("a", ["sensor", "reading"])
    assert matched([first], [other], match_tables) == {"a": ("a", "reused")}
    assert matched([first], [other, profile("z", orders())], match_tables) == {"a": ("z", "guess")}
    traded = [profile("a", orders(900)), profile("b", orders())]
    assert matched([first, second], traded, match_tables)["a"] == ("b", "guess")


@given(dataframes(max_size=8), dataframes(max_size=8), st.lists(st.text(max_size=6), unique=True))
def test_any_two_frames_match_one_to_one(before, after, names):
    after = after.rename(dict(zip(after.columns, ("n" + name for name in names), strict=False)))
    assert changed(before, before) == {}
    targets = [name for name, _ in matched(before, after).values()]
    assert len(targets) == len(set(targets))
