from datetime import UTC, date, datetime, time
from decimal import Decimal
from zoneinfo import ZoneInfo

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from injectlab.errors import InputError
from injectlab.readers.inference.typed_table import Cells, TextTable

INF = float("inf")


def typed(values, like=None, **options):
    """Types one column, in one batch and a value at a time, which must come to the same."""
    frame = pl.DataFrame({"v": pl.Series(values, dtype=pl.String)})
    like = like and pl.Schema({"v": like})
    whole = TextTable(Cells(lambda: [frame]), options, like)
    result = whole.frame().collect()
    pieces = TextTable(Cells(lambda: frame.iter_slices(1)), options, like)
    assert pieces.store(pl.LazyFrame.collect).equals(result)
    return result["v"], " ".join(whole.notes())


@pytest.mark.parametrize(
    ("text", "values"),
    [
        (["1", "-2", "+3", " 4 ", "", None], [1, -2, 3, 4, None, None]),
        (["1", "2.5", ".5", "1e-3", "-inf"], [1.0, 2.5, 0.5, 0.001, -INF]),
        (["0.30000000000000004", "1.234"], [0.1 + 0.2, 1.234]),
        (["\u22125", "\u22121.5"], [-5.0, -1.5]),
        (["9007199254740993", "2"], [9007199254740993, 2]),
        (["2.25", "9007199254740993"], [Decimal("2.25"), Decimal(9007199254740993)]),
        (["3.141592653589793238462"], [Decimal("3.141592653589793238462")]),
        (["1,234", "12,34,567", "1,234.5"], [1234.0, 1234567.0, 1234.5]),
        (["1,234", "1,234,567"], [1234, 1234567]),
        (["1.234", "1.234,5", "1 234,5", "0,123"], [1234.0, 1234.5, 1234.5, 0.123]),
        (["1'234", "5"], [1234, 5]),
        (["TRUE", "false", "NA"], [True, False, None]),
        (["1", "n/a", "#DIV/0!", "-"], [1, None, None, None]),
        (["2024-01-05", "5 Feb 2024"], [date(2024, 1, 5), date(2024, 2, 5)]),
        (["03/04/2024", "3/25/2024"], [date(2024, 3, 4), date(2024, 3, 25)]),
        (["2024-01-05 10:00:00.5"], [datetime(2024, 1, 5, 10, 0, 0, 500_000)]),
        (["2024-01-05", "2024-01-05T10:00"], [datetime(2024, 1, 5), datetime(2024, 1, 5, 10)]),
        (["2024-01-05T10:00:00+02:00"], [datetime(2024, 1, 5, 8, tzinfo=UTC)]),
        (["2024-01-05 10:00:00-01"], [datetime(2024, 1, 5, 11, tzinfo=UTC)]),
        (["9:05:00", "2:30 PM"], [time(9, 5), time(14, 30)]),
    ],
)
def test_types_are_chosen_over_the_whole_column(text, values):
    column = typed(text)[0].to_list()
    assert column == values
    assert list(map(type, column)) == list(map(type, values))


@pytest.mark.parametrize(
    ("text", "notice"),
    [
        (["80202", "02134"], ""),
        (["1", "123456789012345678901234"], ""),
        (["+4915112345678"], ""),
        (["Nan", "Inf"], ""),
        (["yes", "no"], ""),
        (["DE", "NA"], "(null_values)"),
        (["1", "2", "A17"], '"A17" is not a number'),
        (["2024-01-05", "2024-02-30"], '"2024-02-30" is not a date'),
        (["03/04/2024", "05/06/2024"], "day_first settles it"),
        (["25/03/2024", "03/25/2024"], "has the day first"),
        (["3/25/55"], "two-digit year"),
        (["2024-01-05T10:00:00Z", "2024-01-05T10:00:00"], "time zone"),
        (["2024-01-05T10:00:00.1234567", "0001-01-01T00:00:00"], "no type holds both"),
        (["1,234", "12"], "decimal_comma settles it"),
        (["1.5", "1,5"], "different decimal marks"),
        (["192.168.100.200"], "decimal_comma"),
        (["12E3", "1234"], "number or a code"),
        (["612 345 678"], "number or a code"),
        (["$5", "$6.50"], "has a unit"),
        (["9007199254740993", "1e-3"], "no type of number"),
    ],
)
def test_what_is_not_surely_something_else_stays_text(text, notice):
    column, notes = typed(text)
    assert column.to_list() == text
    assert notice in notes if notice else not notes


def test_words_read_as_missing_are_counted_and_can_be_chosen():
    assert '2 values such as "NA" read as missing' in typed(["NA", "1", "null"])[1]
    assert typed(["NA", "1"], null_values=[])[0].to_list() == ["NA", "1"]
    assert typed(["-999", "1"], null_values=["-999"])[0].to_list() == [None, 1]


@pytest.mark.parametrize(
    ("text", "options", "values"),
    [
        (["03/04/2024"], {"day_first": True}, [date(2024, 4, 3)]),
        (["03/04/24"], {"day_first": False}, [date(2024, 3, 4)]),
        (["1,234"], {"decimal_comma": True}, [1.234]),
        (["1,234"], {"decimal_comma": False}, [1234]),
        (["1.234"], {"decimal_comma": True}, [1234]),
        (["1", "NA"], {"infer_types": False}, ["1", "NA"]),
    ],
)
def test_options_settle_what_the_values_cannot(text, options, values):
    assert typed(text, **options)[0].to_list() == values


def test_neighbours_settle_a_convention():
    rows = [
        ("1.234", "52.520", "1,5", "03/04/2024", "25/04/2024"),
        ("7", "48.137", "2", None, None),
    ]
    table = TextTable(Cells(lambda: [pl.DataFrame(rows, orient="row")], point_is_usual=False), {})
    first = table.frame().collect().row(0)
    assert first == (1234, "52.520", 1.5, date(2024, 4, 3), date(2024, 4, 25))


@pytest.mark.parametrize(
    ("text", "dtype", "values"),
    [
        (["007", "12.0"], "Int16", [7, 12]),
        (["$1,234.50", "NA"], "Decimal(10, 2)", [Decimal("1234.50"), None]),
        (["1.5", "0.25"], pl.Decimal, [Decimal("1.50"), Decimal("0.25")]),
        (["1e-2"], "Decimal(10, 2)", [Decimal("0.01")]),
        (["Yes", "0"], bool, [True, False]),
        (["20240105", "45296"], "date", [date(2024, 1, 5)] * 2),
        (["45296.5"], "Datetime", [datetime(2024, 1, 5, 12)]),
        (["14:30"], "Time", [time(14, 30)]),
        (["NA", "lo"], "Enum(['NA', 'lo'])", ["NA", "lo"]),
        (['{"a": 1}'], str(pl.Struct({"a": pl.Int8})), [{"a": 1}]),
        (["[1, 2]"], "List(Int64)", [[1, 2]]),
        (
            ["2024-07-01 12:00", "2024-07-01T10:00:00Z"],
            "Datetime('ms', 'Europe/Berlin')",
            [datetime(2024, 7, 1, 12, tzinfo=ZoneInfo("Europe/Berlin"))] * 2,
        ),
    ],
)
def test_a_schema_gives_the_type(text, dtype, values):
    assert typed(text, schema={"v": dtype})[0].to_list() == values


@pytest.mark.parametrize(
    ("text", "dtype", "cause"),
    [
        (["1", "2.5"], pl.Int64, 'row 2 holds "2.5"'),
        (["300"], pl.Int8, '"300"'),
        (["1,2,3"], pl.Int64, '"1,2,3"'),
        (["02134"], pl.Int64, "would lose digits"),
        (["9007199254740993"], pl.Float64, "would lose digits"),
        (["1.005"], pl.Decimal(10, 2), '"1.005"'),
        (["1e-3"], pl.Decimal(10, 2), '"1e-3"'),
        (["03/04/2024"], pl.Date, "day_first"),
        (["2024-01-05 10:00"], pl.Date, "10:00"),
        (["2024-01-05T10:00:00Z"], pl.Datetime("us"), "10:00"),
        (["9999-12-31"], pl.Datetime("ns"), "9999"),
        (['{"a": 1, "b": 2}'], pl.Struct({"a": pl.Int64}), "it holds Struct"),
        (["[1.5]"], pl.List(pl.Int64), "it holds List"),
        (["mid"], pl.Enum(["lo", "hi"]), '"mid"'),
    ],
)
def test_an_append_that_would_change_a_value_is_refused(text, dtype, cause):
    with pytest.raises(InputError, match=f'Column "v".*{cause}'):
        typed(text, like=dtype)


def test_an_append_takes_the_tables_types_and_letter_case():
    frame = pl.DataFrame({"ZIP": ["80202"], "Price": ["5"]})
    like = pl.Schema({"zip": pl.String, "price": pl.Float32})
    assert TextTable(Cells(lambda: [frame]), {}, like).frame().collect_schema() == like


@given(st.lists(st.floats(allow_nan=False, allow_infinity=False) | st.integers(), min_size=1))
def test_no_number_changes(numbers):
    column = typed(list(map(repr, numbers)))[0].to_list()
    assert [Decimal(str(value)) for value in column] == [Decimal(repr(n)) for n in numbers]


@given(st.lists(st.text("0123456789.,-/: e'", max_size=10), min_size=1, max_size=4))
def test_no_value_turns_null_unannounced(text):
    column, notes = typed(text)
    lost = [old for old, new in zip(text, column, strict=True) if new is None and old.strip()]
    assert not lost or "read as missing" in notes


def test_a_nested_number_that_its_type_cannot_hold_is_refused(load_text):
    schema = {"v": pl.List(pl.Int8)}
    assert load_text("id,v\n1,[3]\n", schema=schema)[0]["v"].to_list() == [[3]]
    with pytest.raises(InputError, match="data row 2 holds"):
        load_text("id,v\n1,[3]\n2,[300]\n", schema=schema)
    assert load_text("id,v\n1,[3]\n", schema={"v": pl.List(pl.Decimal(9, 2))})[0]["v"][0][0] == 3
