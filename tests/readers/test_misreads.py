"""Text files and workbooks that are easy to read wrongly, or that ask for too much memory."""

import gzip
import json
import zipfile
from datetime import date, time, timedelta
from decimal import Decimal

import polars as pl
import pytest
import xlsxwriter
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from injectlab.errors import InputError
from injectlab.readers.read_source import read
from injectlab.tables.export.writers import SINKS, whole_file


@pytest.fixture
def load_sheet(load, tmp_path):
    """Cells are values, or pairs of a number and its format."""

    def load_sheet(rows, *, from_1904=False, **options):
        with xlsxwriter.Workbook(tmp_path / "a.xlsx", {"date_1904": from_1904}) as book:
            sheet = book.add_worksheet()
            for number, row in rows.items() if isinstance(rows, dict) else enumerate(rows):
                for column, cell in enumerate(row):
                    value, shape = cell if isinstance(cell, tuple) else (cell, "General")
                    if value is not None:
                        sheet.write(number, column, value, book.add_format({"num_format": shape}))
        return load(tmp_path / "a.xlsx", **options)

    return load_sheet


@pytest.mark.parametrize(
    ("first", "others", "last"),
    [
        ("1.1", "3.5", "1.10"),
        ("250.10", "3.5", "250.1"),
        ("2,1", "3,5", "2,100"),
        ("250.10", "0.05", "250.1"),
        ("250.1", "0.05", "250.10"),
        ("250.0", "-1.0", "250.00"),
        ("8471.3000", "8471.4125", "8471.30"),
    ],
)
def test_values_that_would_merge_stay_text_however_far_apart(
    load_text, small_blocks, first, others, last
):
    values = [*[others] * 100, first, *[others] * 200, last]
    frame, notes = load_text("a\tv\n" + "".join(f"x\t{value}\n" for value in values))
    assert frame["v"].to_list() == values
    assert "would become the same number" in notes


@settings(max_examples=60, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(st.sampled_from(["7", "1.0", "1.00", "1.1", "1.10", "1.25", "1.250", "2.50"])))
def test_a_column_is_text_just_when_two_of_its_fractions_are_equal(load_text, small_blocks, runs):
    values = [value for value in ["3.75", *runs[:5]] for _ in range(40)]
    fractions = {value for value in values if "." in value}
    has_twins = len(set(map(float, fractions))) < len(fractions)
    found = load_text("a,v\n" + "".join(f"x,{value}\n" for value in values))[0]["v"].to_list()
    assert found == (values if has_twins else list(map(float, values)))


def test_twins_are_found_among_many_different_values(load_text):
    values = [f"{n // 100}.{n % 100:02}" for n in range(300_000)] + ["250.1"]
    assert load_text("\n".join(["v", *values]))[0]["v"].to_list() == values


@pytest.mark.parametrize("values", [["2", "2.0"], ["1.10", "1.20"], ["1.10", "1.2"]])
def test_fractions_with_no_twins_are_numbers(load_text, values):
    frame, notes = load_text("\n".join(["v", *values]))
    assert (frame["v"].to_list(), notes) == (list(map(float, values)), "")


@pytest.mark.parametrize(("proof", "number"), [("-2.5", -2.5), ("1,234.5", 1234.5)])
def test_twins_among_quantities_are_numbers_with_a_notice(load_text, small_blocks, proof, number):
    values = ["1.1", *["3.5"] * 100, proof, *["3.5"] * 100, "1.10"]
    frame, notes = load_text("a\tv\n" + "".join(f"x\t{value}\n" for value in values))
    assert frame["v"].to_list() == [1.1, *[3.5] * 100, number, *[3.5] * 100, 1.1]
    assert '"1.1" and "1.10" were read as one number' in notes


def test_json_numbers_are_numbers_however_spelled(load_text):
    assert load_text('{"v":1.1}\n{"v":1.10}\n', "a.jsonl")[0]["v"].to_list() == [1.1, 1.1]


def test_commas_beside_decimal_points_may_be_lists(load_text):
    assert load_text('picked,kg\n"1,3",1.5\n2,2.25\n')[0].rows() == [("1,3", 1.5), ("2", 2.25)]


def test_text_cells_are_text(load_sheet):
    rows = [[*"abcde"], ["1.10", "12", 1 / 3, 1, True], ["2.5", 7, "n/a", 2, False]]
    frame, _ = load_sheet(rows)
    assert frame.rows() == [("1.10", "12", 1 / 3, 1, True), ("2.5", "7", None, 2, False)]
    assert load_sheet(rows, schema={"b": "Int64"})[0]["b"].to_list() == [12, 7]


@pytest.mark.parametrize("from_1904", [False, True])
def test_times_past_midnight_and_day_numbers(load_sheet, from_1904):
    day = 45292 - 1462 * from_1904
    rows = [
        [*"abcde"],
        [(0.75, "hh:mm"), (0.75, "hh:mm"), (400.5, "[h]:mm"), day, (day, "yyyy-mm-dd")],
        [(0.5, "hh:mm"), (1, "hh:mm"), (1.25, "[h]:mm"), day + 1, day + 1],
    ]
    frame, _ = load_sheet(rows, from_1904=from_1904, schema={"d": "Date", "e": "Date"})
    assert frame.rows() == [
        (time(18), timedelta(hours=18), timedelta(400.5), date(2024, 1, 1), date(2024, 1, 1)),
        (time(12), timedelta(1), timedelta(hours=30), date(2024, 1, 2), date(2024, 1, 2)),
    ]


def test_a_timetable_is_text_or_durations(load_text):
    text = "at\n23:50:00\n25:10:00.5\n-0:30\n"
    assert load_text(text)[0]["at"][1] == "25:10:00.5"
    seconds = load_text(text, schema={"at": "Duration"})[0]["at"].dt.total_seconds(fractional=True)
    assert seconds.to_list() == [85_800, 90_600.5, -1_800]


@pytest.mark.parametrize("corner", [None, "region"])
@pytest.mark.parametrize("gap", [[], [[]]])
def test_a_title_over_years(load_sheet, corner, gap):
    frame, _ = load_sheet([["People"], *gap, [corner, 2023, 2022], ["n", 1, 2], ["s", 5, 6]])
    assert frame.columns[1:] == ["2023", "2022"]
    assert frame.rows() == [("n", 1, 2), ("s", 5, 6)]


def test_a_title_in_two_cells_over_years(load_text):
    frame, _ = load_text("GDP,in euros,,\nland,2019,2020,2021\nFR,1.5,2,3\nDE,3.5,4,5\n")
    assert frame.columns == ["land", "2019", "2020", "2021"]
    _, notes = load_text("GDP,in euros,\nland,2019,2020\nFR,1.5,2\nDE,3.5,4\n")
    assert "may be the header (skip_rows=1" in notes


def test_a_long_list_of_settings_above_a_narrow_table(load_text):
    settings = "".join(f"key {number},on\n" for number in range(120))
    assert load_text(f"{settings}\na,b,c\n1,2,3\n4,5,6\n")[0].rows() == [(1, 2, 3), (4, 5, 6)]


@pytest.mark.parametrize("note", ['# a, b, c, d and 5" more', "Measured on site", "Site: 7, north"])
@pytest.mark.parametrize(("lines", "rows"), [(51, 2), (99, 300), (700, 5)])
def test_a_long_preamble(load_text, load_sheet, note, lines, rows):
    frame, notes = load_text(f"{note}\n" * lines + "y;m;d;v\n" + "1990;1;2;3,5\n" * rows)
    assert frame.to_dicts() == [{"y": 1990, "m": 1, "d": 2, "v": 3.5}] * rows
    assert f"Skipped {lines} rows" in notes
    assert load_sheet([[note]] * lines + [frame.columns, *frame.rows()])[0].equals(frame)


@pytest.mark.parametrize("lines", [1, 3_000])
def test_comments_above_columns_between_spaces(load_text, lines):
    frame, _ = load_text("#made on day 3\n" * lines + "x y\n1 2\n3 4\n")
    assert frame.to_dict(as_series=False) == {"x": [1, 3], "y": [2, 4]}


def test_a_header_and_rows_may_start_with_a_hash(load_text):
    assert load_text("#tag,n\n" + "#a,1\n" * 20 + "b,2\n" * 3)[0].shape == (23, 2)


def test_times_among_words_and_durations(load_sheet):
    rows = [["a", "b"], [(0.5, "hh:mm")] * 2, ["closed", (1.5, "[h]:mm")], [(1, "hh:mm")]]
    assert load_sheet(rows)[0].to_dict(as_series=False) == {
        "a": ["12:00:00", "closed", "24:00:00"],
        "b": [timedelta(0.5), timedelta(1.5), None],
    }


def test_a_sparse_start_is_no_preamble(load_text):
    frame, _ = load_text("a,b\n" + "x,\n" * 60 + "y,z\n" + "w,1\n" * 5)
    assert frame.shape == (66, 2)


def test_an_only_row_is_data_unless_it_is_names(load_text):
    assert load_text("shop,20.59\n")[0].rows() == [("shop", 20.59)]
    assert load_text("shop,2021,2022\n")[0].columns == ["shop", "2021", "2022"]


@pytest.mark.parametrize(
    ("text", "notice"),
    [
        ("Began,Score\nStart,How many?\n2024-03-01,2\n", "header_rows=2"),
        ("a,b\nAna,absent\nBo,absent\nCy,14\n", "header_rows=3"),
        ("a,b\nTotal,4\nx,1\ny,2\n", 'The first row, "Total"'),
        ("a,b\nx,1\ny,2\nTotal,9\nSource: us,\nDraft,\n", "skip_footer=3"),
        ("street address\n12 Main\n7 High\n", 'separator="space"'),
    ],
)
def test_doubtful_rows_are_kept_and_announced(load_text, text, notice):
    frame, notes = load_text(text)
    assert len(frame) == text.count("\n") - 1
    assert notice in notes


@pytest.mark.parametrize(
    "text", ['n x y\n"a b" 1 2.5\nc 30 4\n', '    n   x    y \n"a b"   1  2.5\n    c  30    4 \n']
)
def test_columns_between_spaces(load_text, text):
    assert load_text(text, "a.txt")[0].rows() == [("a b", 1, 2.5), ("c", 30, 4)]


@pytest.mark.parametrize(
    "rows",
    [
        [(1958, 3, 315.7), (1958, 4, 317.4)],
        [(1, "ann", 35), (2, "bob", 45)],
        [(99, 40, 50), (10, 11, 12)],
        [(1, 2, 3), (100, 200, 300)],
    ],
)
def test_three_columns_between_spaces_are_not_one_value(load_text, rows):
    text = "".join(" ".join(map(str, row)) + "\n" for row in ["abc", *rows])
    assert load_text(text, "a.txt")[0].rows() == rows


@pytest.mark.parametrize(
    "text",
    ["full name\nAna Li\n", "the start\n2024-01-01 10:00:00\n", "day of birth\n31 Jan 2024\n"],
)
def test_one_column_may_hold_spaces(load_text, text):
    assert load_text(text)[0].width == 1


@pytest.mark.parametrize(
    ("values", "dtype", "expected"),
    [
        (["12%", "-7.5 %", "0.5", "n/a", "1,200.1%"], "Float64", [0.12, -0.075, 0.5, None, 12.001]),
        (["7,25%", "100%"], "Decimal", [Decimal("0.0725"), 1]),
        (["(70.25)", "($1,000.50)", "3.5-", "8"], "Float64", [-70.25, -1000.5, -3.5, 8]),
    ],
)
def test_marked_numbers_under_a_schema(load_text, values, dtype, expected):
    text = "a\tv\n" + "".join(f"x\t{value}\n" for value in values)
    assert load_text(text, schema={"v": dtype})[0]["v"].to_list() == expected


@pytest.mark.parametrize(
    ("value", "dtype"), [("12%", "Int64"), ("(-1)", "Int64"), ("%", "Float64")]
)
def test_marks_that_do_not_fit_are_errors(load_text, value, dtype):
    with pytest.raises(InputError, match="cannot be read as"):
        load_text(f"a,v\nx,{value}\n", schema={"v": dtype})


def test_over_a_thousand_columns(load_text, load_sheet):
    record = {f"c{n}": n for n in range(1_100)}
    assert load_text(f"{json.dumps(record)}\n" * 2, "a.jsonl")[0].to_dicts() == [record] * 2
    assert load_sheet([record, record.values()])[0].to_dicts() == [record]


def test_a_stray_cell_is_named(load_sheet):
    with pytest.raises(InputError, match="reaches to Z1048576"):
        load_sheet({0: ["a"], 1: [1], 1_048_575: [None] * 25 + [1]})


def test_a_stray_cell_in_ods(load, tmp_path):
    cell = '<t:table-cell o:value-type="float" o:value="1"/>'
    with zipfile.ZipFile(tmp_path / "a.ods", "w") as archive:
        archive.writestr(
            "content.xml",
            '<t:table xmlns:t="urn:oasis:names:tc:opendocument:xmlns:table:1.0" xmlns:o="o">'
            f'<t:table-row>{cell}</t:table-row><t:table-row t:number-rows-repeated="899998"/>'
            f'<t:table-row><t:table-cell t:number-columns-repeated="25"/>{cell}</t:table-row>'
            "</t:table>",
        )
    with pytest.raises(InputError, match="reaches to Z900000"):
        load(tmp_path / "a.ods")


@pytest.mark.parametrize(
    ("name", "content", "limit"),
    [
        ("a.jsonl", "".join(f'{{"k{n}":1}}\n' for n in range(9_000)), "nearly all empty"),
        ("a.csv.gz", "a," * 3_000_000 + "\n" + "1," * 3_000_000, "the limit is 50,000"),
        ("a.csv.gz", "Title, 1\n" + "a," * 3_000_000 + "\n", "the limit is 50,000"),
        ("a.csv.gz", "a," * 999 + "a\n" + "1," * 999 + "1" + "\n" * 10**5, "nearly all empty"),
    ],
    ids=["keys", "columns", "titled", "empty lines"],
)
def test_a_small_file_cannot_ask_for_a_huge_table(load_text, name, content, limit):
    with pytest.raises(InputError, match=limit):
        load_text(gzip.compress(content.encode(), 1), name)


def test_sparse_objects_stay_json_text(load_text):
    records = [{"v": {f"a{n % 100}": {f"b{n}": 1}}} for n in range(5_000)]
    frame, _ = load_text("\n".join(map(json.dumps, records)), "a.jsonl")
    assert list(map(json.loads, frame["v"])) == [record["v"] for record in records]


@pytest.mark.parametrize(
    ("last", "expected"),
    [
        ('{"n":7,"x":0.25,"s":"\\u00e9 \\/"}', {"n": 7, "x": 0.25, "s": "é /"}),
        ('{"n":7.5,"x":1,"s":5}', {"n": 7.5, "x": 1, "s": "5"}),
        ('{"n":"a","x":"b","s":true}', {"n": "a", "x": "b", "s": "true"}),
        ('{"n":7,"n":8,"x":0.5,"s":"a"}', {"n": 7, "x": 0.5, "s": "a", "n_2": 8}),
        ('{"n":7,"x":0.5,"s":"a","new":1}', {"n": 7, "x": 0.5, "s": "a", "new": 1}),
        ('{"n":7,"x":0.10000000000000000001,"s":""}', {"x": Decimal("0.10000000000000000001")}),
        ('{"n":99999999999999999999,"x":0.5,"s":""}', {"n": "99999999999999999999"}),
    ],
)
@pytest.mark.parametrize("block", [2**9, 2**20])
def test_flat_json_lines_lose_nothing_to_a_late_record(
    load_text, monkeypatch, block, last, expected
):
    monkeypatch.setattr("injectlab.readers.csv.text.BLOCK_BYTES", block)
    lines = [json.dumps({"n": n, "x": n - 0.5, "s": "a b"}) for n in range(150)]
    frame, _ = load_text("\n".join([*lines, last]), "a.jsonl")
    assert frame.row(-1, named=True).items() >= expected.items()
    assert list(map(float, frame["x"][:-1])) == [n - 0.5 for n in range(150)]


def export(column, path):
    with (
        whole_file(path) as file,
        SINKS[path.suffix[1:]](pl.LazyFrame({"v": column}), file) as sink,
    ):
        sink.collect()


@pytest.mark.parametrize("suffix", ["csv", "json", "jsonl", "xlsx"])
def test_exports_of_extension_types_and_far_dates(load, tmp_path, suffix):
    shapes, path = (
        pl.Series([b"a"]).ext.to(pl.Extension("wkb", pl.Binary)),
        tmp_path / f"a.{suffix}",
    )
    export(shapes, path)
    assert load(path)[0].item() == "YQ=="
    with pytest.raises(InputError, match="too far away"):
        export(pl.Series([2**31 - 1], dtype=pl.Int32).cast(pl.Date), path)


def test_a_note_on_missing_columns_names_only_those_asked_for(tmp_path):
    (tmp_path / "a.csv").write_text("n\n1\n")
    (tmp_path / "b.csv").write_text("n,x,y\n1,2,3\n")
    with read(tmp_path) as reading:
        reading.frame.collect()
        assert reading.notes_on(["n"]) == ["Read 2 files."]
        assert reading.notes_on(["n", "y"])[1:] == ['"y": missing, so null, in "a.csv".']


@pytest.mark.parametrize(("first", "is_announced"), [(45316, True), (3, False)])
def test_day_numbers_in_a_column_named_day_are_announced(load_text, first, is_announced):
    assert ("day numbers" in load_text(f"day\n{first}\n45317\n")[1]) == is_announced
