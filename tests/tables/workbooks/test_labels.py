from datetime import date, datetime
from decimal import Decimal

import openpyxl
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from injectlab.errors import InputError, NotFoundError, RefusedError
from injectlab.store.records.workbooks import LabelEntry, Labels
from injectlab.tables.derived.labels import label_of

REGIONS = [("code", "label"), ("N", "North"), ("S", "South")]
SEXES = [("code", "label"), (1, "female"), (2, "male")]
AGES = [("from", "to", "label"), (None, 18, "child"), (18, 65, "adult"), (65, None, "senior")]


@pytest.mark.parametrize(
    "rows",
    [
        SEXES,
        [("Label", "Notes", "CODE"), ("female", "checked", 1), ("male", None, 2)],
        [("sex", "what it means"), ("1", "female"), (" 2 ", " male")],
        [("name", "meaning"), *SEXES[1:]],
        [("field", "label"), *SEXES[1:]],
        [(1, "female"), (2.0, "male")],
        [("id", "value"), *SEXES[1:]],
        [("value", "code"), ("female", 1), ("male", 2)],
        [("meaning", "value"), ("female", 1), ("male", 2)],
        [("Codes of 2024",), (), *[(None, *row) for row in SEXES], (), (None, "Ask Finance")],
        [("variable", "value", "label"), ("Sex", 1, "female"), (None, 2, "male"), ("x", 1, "y")],
    ],
)
def test_codes_as_people_lay_them_out(survey, book, column, rows):
    survey.decode("people", "sex", book({"Read me": [("Hello there",)], "Sheet1": rows}))
    assert column(survey, "sex_label") == ["female", "male", "male", "female"]


@pytest.mark.parametrize(
    "rows",
    [
        AGES,
        [("Band", "Min", "Max"), ("senior", 65, 90), ("child", 0, 17), ("adult", 18, 64)],
        [("Group", "Min age", "Max age"), ("child", 0, 17), ("adult", 18, 64), ("senior", 65, 99)],
        [("from", "label"), (0, "child"), (65, "senior"), (18, "adult")],
        [(0, 17.5, "child"), (17.5, 65, "adult"), (65, "inf", "senior")],
        [("a", "b", "c"), (0, "17,5", "child"), (18, 65, "adult"), (65, None, "senior")],
    ],
)
def test_bands_as_people_lay_them_out(survey, book, column, rows):
    survey.band("people", "age", book({"Age": rows, "region": REGIONS}))
    assert column(survey, "age_band") == ["child", "adult", "senior", None]


@pytest.mark.parametrize(
    ("values", "code"),
    [
        (pl.Series(["01 ", "1"]), "01"),
        (pl.Series(["1", "01"]), 1),
        (pl.Series([1, 0], dtype=pl.UInt8), "01"),
        (pl.Series([0.1, 0.2], dtype=pl.Float32), 0.1),
        (pl.Series([Decimal("1.50"), Decimal(2)]), 1.5),
        (pl.Series([True, False]), "yes"),
        (pl.Series([date(2024, 3, 4), date(2024, 4, 3)]), date(2024, 3, 4)),
        (pl.Series(["NA", "=1"], dtype=pl.Enum(["NA", "=1"])), "NA"),
        (pl.Series([9007199254740993, 9007199254740992]), "9007199254740993"),
    ],
)
def test_codes_are_compared_in_the_columns_own_type(survey, book, column, values, code):
    survey.load_table("t", pl.DataFrame({"*": values}))
    survey.decode("t", "*", book({"s": [REGIONS[0], (code, "hit"), ("zz", "-")]}), name="^a$")
    assert column(survey, "^a$", "t") == ["hit", None]


def test_a_band_of_dates_includes_its_whole_last_day(survey, book, column):
    moments = [datetime(2024, 3, 31, 23), datetime(2024, 4, 1), None]
    survey.load_table("t", pl.DataFrame({"at": moments}))
    survey.band("t", "at", book({"s": [AGES[0], (date(2024, 1, 1), "31 Mar 2024", "Q1")]}))
    assert column(survey, "at_band", "t") == ["Q1", None, None]
    survey.band("t", "at", book({"s": [AGES[0], ("2024-01-01 08:00", "31 Mar 2024", "Q1")]}))
    assert column(survey, "at_band", "t") == ["Q1", None, None]


@given(
    st.lists(st.integers(-9, 9), min_size=2, unique=True).map(sorted),
    st.lists(st.none() | st.floats(-10, 10) | st.integers(-10, 10) | st.just(float("nan"))),
    st.sampled_from([1, 2]),
)
def test_each_value_gets_the_last_band_that_holds_it(cuts, values, step):
    bands = list(zip(cuts[::step], cuts[1::step], strict=False))
    entries = tuple(
        LabelEntry("A1", str(low), str(low), str(high)) for low, high in reversed(bands)
    )
    frame = pl.DataFrame({"v": pl.Series(values, dtype=pl.Float64)})
    found = frame.select(label_of(pl.col("v"), pl.Float64(), Labels("", "band", entries), "v"))
    holding = [[str(a) for a, b in bands if v is not None and a <= v <= b] for v in values]
    assert found.to_series().to_list() == [labels[-1] if labels else None for labels in holding]


def test_unmatched_codes_are_counted_and_shown_now_and_after_an_append(survey, book, column):
    outcome = survey.decode("people", "region", path := book({"region": REGIONS}))
    assert 'null in 1 row with unmatched values: "X" (1)' in str(outcome)
    path.unlink()
    more = survey["people"].drop("region_label").with_columns(pl.col("id") + 4).collect()
    assert "null in 2 rows" in str(survey.load_table("people", more, "append"))
    assert column(survey, "region_label") == ["North", "South", None, None] * 2
    survey.load_table("people", more.reverse())
    assert column(survey, "region_label") == [None, None, "South", "North"]


@pytest.mark.parametrize(
    ("method", "name", "rows", "message"),
    [
        ("decode", "region", [*REGIONS, ("N", "Nord")], r'"N" in s!A4 is a duplicate.*s!A2'),
        ("decode", "sex", [("Title",), (), *SEXES, ("01", "other")], r"s!A6.*s!A4"),
        ("decode", "sex", [*SEXES, (None, "other")], "no code in s!A4"),
        ("decode", "sex", [("code",), (1,)], "needs the columns code and label"),
        ("decode", "sex", [SEXES[0], (1, None)], "no labels"),
        ("band", "age", [*AGES, (60, 62, "late")], r"s!A5 overlaps .*s!A3"),
        ("band", "age", [*AGES, (None, 2, "baby")], r"s!A5 overlaps .*s!A2"),
        ("band", "age", [AGES[0], (9, 1, "odd")], "s!A2 ends before it starts"),
        ("band", "age", [AGES[0], (0, 1, "a"), (1, "65+", "b")], r's!A3 ends at "65\+"'),
        ("band", "age", [("up to", "label"), (17, "child")], "needs the columns from, to"),
        ("band", "joined", AGES, "cannot be compared"),
        ("band", "region", AGES, "Bands need numbers"),
    ],
)
def test_a_faulty_sheet_is_refused_with_the_cell(survey, book, method, name, rows, message):
    with pytest.raises(InputError, match=message):
        getattr(survey, method)("people", name, book({"s": rows}), sheet="s")
    assert survey["people"].collect().width == 5 and survey.deps().is_empty()


def test_the_sheet_is_never_guessed_among_several(survey, book):
    path = book({"one": REGIONS, "two": SEXES})
    with pytest.raises(NotFoundError, match='"one", "two".*sheet'):
        survey.decode("people", "region", path)
    with pytest.raises(NotFoundError, match='nothing for column "id"'):
        survey.decode("people", "id", book({"sex": SEXES}, "other.xlsx"))
    with pytest.raises(NotFoundError, match='Did you mean "region"'):
        survey.decode("people", "regoin", path)
    with pytest.raises(NotFoundError, match="No workbook"):
        survey.decode("people", "region", path.with_name("absent.xlsx"))


def test_no_other_column_is_overwritten(survey, book):
    survey.derive("people", sex_label="'mine'")
    for name in None, "age":
        with pytest.raises(RefusedError):
            survey.decode("people", "sex", book({"sex": SEXES}), name=name)


def test_an_injected_table_is_labelled_and_follows_its_package(survey, realm, book, column):
    survey.create_package("panel")
    team = realm.project("team", create=True)
    team.inject("panel")
    team.decode("people", "sex", book({"sex": SEXES}))
    survey.load_table("people", survey["people"].head(2))
    survey.create_package("panel")
    team.refresh()
    assert column(team, "sex_label") == ["female", "male"]
    team.detach_table("people")
    assert team["people"].collect().rows() == [(4, "female"), (3, "male")]


def test_a_package_holds_the_labels_but_not_the_workbook(survey, realm, book, column, tmp_path):
    path = book({"sex": [*SEXES, (9, "never used")]})
    for _ in "12":
        survey.decode("people", "sex", path)
        assert survey.create_package("panel").version == 1
    team = realm.project("team", create=True)
    team.inject("panel")
    assert column(team, "sex_label")[0] == "female" and team.deps()["kind"].to_list() == ["package"]
    shared = b"".join(f.read_bytes() for f in (tmp_path / "realm/hub").rglob("*") if f.is_file())
    assert b"sex_label" in shared and b"never used" not in shared and b"codes.xlsx" not in shared


def test_a_whole_workbook_is_applied(survey, book, column):
    survey.load_table("shops", pl.DataFrame({"Region": ["S"], "size": [3]}))
    sizes = [("table", "column", "from", "to", "label"), ("shops", "size", 0, 5, "small")]
    sheets = {"region": REGIONS, "shops.region": [REGIONS[0], ("S", "Süd")], "colour": SEXES}
    path = book(sheets | {"age": AGES, "More": sizes})
    assert 'Left out the sheets "colour"' in str(survey.bulk_decode(path))
    survey.bulk_band(path, tables="shops")
    assert survey["shops"].collect().rows() == [("S", 3, "Süd", "small")]
    assert survey["people"].collect_schema().names()[5:] == ["region_label"]


def test_a_whole_workbook_is_applied_entirely_or_not_at_all(survey, book):
    with pytest.raises(InputError, match="duplicate"):
        survey.bulk_decode(book({"region": REGIONS, "sex": [*SEXES, SEXES[1]]}))
    with pytest.raises(InputError, match="no bands for any column"):
        survey.bulk_band(book({"region": REGIONS}))
    assert survey["people"].collect().width == 5


def test_a_starter_workbook_only_needs_its_labels(survey, tmp_path, column):
    survey.load_table("t", pl.DataFrame({"a/b": ["007", "=1"], "price": [1.0, 9.0]}))
    survey.starter_workbook(path := tmp_path / "start.xlsx", "t")
    with pytest.raises(RefusedError, match="exists"):
        survey.starter_workbook(path)
    workbook = openpyxl.load_workbook(path)
    for sheet in workbook.worksheets[1:]:
        for row in range(2, sheet.max_row + 1):
            sheet.cell(row, sheet.max_column, f"row {row}")
    workbook.save(path)
    survey.bulk_decode(path)
    survey.bulk_band(path)
    assert column(survey, "a/b_label", "t") == ["row 2", "row 3"]
    first, second = column(survey, "price_band", "t")
    assert first < second


def test_the_example_workbook_works_as_it_is(survey, tmp_path, column):
    survey.starter_workbook(path := tmp_path / "start.xlsx")
    assert "Left out" not in f"{survey.bulk_decode(path)}{survey.bulk_band(path)}"
    assert survey["people"].collect().row(0)[5:] == ("North", "child")


def test_remarks_beside_the_first_code_do_not_make_it_the_header(survey, book, column):
    rows = [REGIONS[0], ("N", "North", "old", "ask", "Ana"), REGIONS[2], ("X", 3)]
    survey.decode("people", "region", book({"region": rows}))
    assert column(survey, "region_label") == ["North", "South", "3", None]


def test_a_band_ends_where_a_longer_heading_says(survey, book, column):
    rows = [("from", "until", "label"), (0, 17, "child"), (18, 64, "adult")]
    survey.bulk_band(book({"age": rows}))
    assert column(survey, "age_band") == ["child", "adult", None, None]
