import gzip
import json
from datetime import date, datetime, time, timedelta

import openpyxl
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import xlsxwriter
from hypothesis import given
from hypothesis import strategies as st

from injectlab.errors import InputError, NotFoundError
from injectlab.readers import read, read_source

ROWS = [{"id": 1, "name": "007"}, {"id": 2, "name": "b"}]


@pytest.mark.parametrize(
    "content",
    [
        json.dumps(ROWS, indent=2),
        "\n\n".join(map(json.dumps, ROWS)),
        "".join(json.dumps(row, indent=2) for row in ROWS),
        json.dumps({"status": "ok", "result": {"items": ROWS}}),
        '[["id", "name"], [1, "007"], [2, "b"]]',
        '["id", "name"]\n[1, "007"]\n[2, "b"]',
        '{"id": [1, 2], "name": ["007", "b"]}',
        pd.DataFrame(ROWS).to_json(),
        pd.DataFrame(ROWS).to_json(orient="split"),
        gzip.compress(json.dumps(ROWS).encode("utf-16"), mtime=0),
    ],
)
def test_json_in_its_usual_shapes(load_text, content):
    assert load_text(content, "data.json")[0].to_dicts() == ROWS


def test_json_lines_are_typed_over_the_whole_file(load_text, small_blocks):
    early = {"n": 1, "id": 1, "day": "2024-01-05", "zip": "80202", "tags": [], "odd": [1]}
    late = {"n": 2.5, "id": 2**63, "tags": [{"a": 1.5, "b": None}], "odd": {"a": 1}, "new": True}
    frame, notes = load_text("\n".join(map(json.dumps, [early] * 9 + [late])), "data.jsonl")
    assert frame.row(0) == (1.0, "1", date(2024, 1, 5), "80202", [], "[1]", None)
    assert frame.row(-1) == (2.5, str(2**63), None, None, late["tags"], '{"a":1}', True)
    assert '"odd": kept as JSON text' in notes


@given(
    st.lists(
        st.recursive(
            st.none() | st.integers(-9, 9) | st.just("x"),
            lambda inner: st.lists(inner, max_size=2) | st.fixed_dictionaries({"^k$": inner}),
            max_leaves=4,
        ).map(lambda value: {"v": [value]}),
        min_size=1,
        max_size=4,
    )
)
def test_nested_json_is_kept_as_values_or_as_text(load_text, records):
    column = load_text(json.dumps(records), "data.json")[0]["v"]
    values = map(json.loads, column) if column.dtype == pl.String else column.to_list()
    assert list(values) == [record["v"] for record in records]


def test_json_numbers_have_a_decimal_point_whatever_its_strings_have(load_text):
    content = '[{"a": 1.234, "b": "1,5"}, {"a": 2, "b": "2"}]'
    assert load_text(content, "a.json")[0].row(0) == (1.234, "1,5")
    assert load_text(content, "a.json", decimal_comma=True, schema={"b": float})[0].row(0) == (
        1.234,
        1.5,
    )


def test_a_repeated_json_key_loses_no_value(load_text):
    frame, notes = load_text('{"a": 1, "a": 2}\n{"a": 3}', "data.jsonl")
    assert frame.to_dicts() == [{"a": 1, "a_2": 2}, {"a": 3, "a_2": None}] and "a_2" in notes


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ('{"a": 1}\n{"a": 2}\n{"a": 3,}\n', "Line 3 is not JSON"),
        ('{"a": [{"x": 1}], "b": [{"x": 1}]}', '"a", "b". Choose one with table'),
        ("[" * 100_000, "nested too deeply"),
        ('[{"a": "\\ud83d"}]', "cannot be stored"),
        ("[]", "no records"),
    ],
    ids=range(5),
)
def test_bad_json_is_refused(load_text, content, cause):
    with pytest.raises(InputError, match=cause):
        load_text(content, "data.json")


@pytest.fixture
def workbook(tmp_path):
    def make(**sheets):
        with xlsxwriter.Workbook(tmp_path / "book.xlsx") as book:
            shown = {date: "d/m/yy", datetime: "d/m/yy h:mm", time: "h:mm", timedelta: "[h]:mm"}
            for name, rows in sheets.items():
                sheet = book.add_worksheet(name)
                for number, row in enumerate(rows):
                    for place, cell in enumerate(row):
                        style = book.add_format({"num_format": shown.get(type(cell), "General")})
                        sheet.write(number, place, cell, style)
        return tmp_path / "book.xlsx"

    return make


def test_cells_keep_their_values(load, workbook):
    rows = [
        (1.5e-12, "02134", True, date(2024, 3, 4), datetime(2024, 3, 4, 5), time(9), timedelta(2)),
        (1e22, "80202", False, None, datetime(2024, 3, 4), time(0), timedelta(hours=1)),
    ]
    path = workbook(
        Data=[[], [None, "Report"], [], [None, *"abcdefg"], *[(None, *r) for r in rows]]
    )
    frame, notes = load(path)
    assert (frame.columns, frame.rows()) == (list("abcdefg"), rows)
    assert "Skipped 3 rows" in notes


def test_number_cells_are_not_taken_for_thousands_among_decimal_commas(load, workbook):
    path = workbook(Data=[["mixed", "cells", "texts"], [1.234, 1.234, "1.234"], ["2,5", 2, "2,5"]])
    expected = [(1.234, 1.234, 1234.0), (2.5, 2.0, 2.5)]
    assert load(path, decimal_comma=True)[0].rows() == expected
    assert load(path)[0].rows() == [("1,234", 1.234, "1.234"), ("2,5", 2.0, "2,5")]


@pytest.mark.parametrize("first", ["Read me", "Sheet1"])
def test_a_notes_sheet_is_passed_over(load, workbook, first):
    about = [["These figures were exported from the shop."], ["Ask Finance about them."]]
    path = workbook(**{first: about, "Orders": [["a", "b"], [1, 2]]})
    frame, notes = load(path)
    assert frame.rows() == [(1, 2)] and '"Orders"' in notes and "(sheet)" in notes
    assert load(path, sheet=first.upper())[0].width == 1
    with pytest.raises(NotFoundError, match='Did you mean "Orders"'):
        load(path, sheet="Order")


def test_a_sheet_is_appended_with_the_tables_types(load, workbook):
    like = pl.Schema({"zip": pl.String, "price": pl.Float64})
    frame, _ = load(workbook(Data=[["ZIP", "price"], [80202, 5]]), like=like)
    assert (frame.schema, frame.rows()) == (like, [("80202", 5.0)])


def test_text_that_calls_itself_xls_is_read_and_a_damaged_workbook_is_refused(load_text, workbook):
    assert load_text("a\tb\n1\t2\n", "export.xls")[0].rows() == [(1, 2)]
    with pytest.raises(InputError, match="cut.xlsx.*damaged"):
        load_text(workbook(Data=[["a"]]).read_bytes()[:-200], "cut.xlsx")


@pytest.mark.parametrize("form", ["frame", "arrow", "reader", "parquet", "feather"])
def test_the_order_of_categories_is_kept(load, tmp_path, form):
    data = pd.DataFrame({"^c$": pd.Categorical(["hi", "lo"], ["lo", "mid", "hi"], ordered=True)})
    if form in ("parquet", "feather"):
        getattr(data, f"to_{form}")(path := tmp_path / f"data.{form}")
        data = path
    elif form != "frame":
        data = pa.table(data) if form == "arrow" else pa.table(data).to_reader()
    assert load(data)[0].dtypes == [pl.Enum(["lo", "mid", "hi"])]


def test_a_pandas_index_is_kept_unless_it_only_numbers_rows(load):
    data = pd.DataFrame({"k": ["a", "b"], 7: [1.0, None], "age": pd.cut([1, 9], [0, 5, 10])})
    assert load(data[1:])[0].to_dicts() == [{"k": "b", "7": None, "age": "(5, 10]"}]
    assert load(data.set_index("k"))[0].columns == ["k", "7", "age"]
    assert load(data.set_index("k", drop=False))[0].columns == ["k", "7", "age"]
    assert load(data.describe())[0].row(0) == ("count", 1.0)


@pytest.mark.parametrize(
    "data", [pd.DataFrame({"v": [1, "a"]}), pl.DataFrame({"v": pl.Series([id], dtype=pl.Object)})]
)
def test_python_objects_are_refused(load, data):
    with pytest.raises(InputError, match='objects.*"v"|"v".*objects'):
        load(data)


def test_an_arrow_type_that_cannot_be_stored_is_named(load):
    with pytest.raises(InputError, match='"big" is of the type decimal256'):
        load(pa.table({"big": pa.array([None], pa.decimal256(50, 2))}))


def test_a_schema_applies_to_a_frame_without_loss(load):
    frame = pl.DataFrame({"n": [1.0, 2.0], "zip": ["1", "2"], "day": ["5 Jan 2024", None]})
    typed, _ = load(frame, schema={"n": "Int8", "day": "Date"})
    assert typed.row(0) == (1, "1", date(2024, 1, 5)) and typed.schema["n"] == pl.Int8
    with pytest.raises(InputError, match='"2.5"'):
        load(pl.DataFrame({"n": [2.5]}), schema={"n": "Int8"})


def test_a_long_stream_waits_on_disk_and_leaves_nothing(monkeypatch, tmp_path):
    monkeypatch.setattr(read_source, "MAX_MEMORY_BYTES", 100)
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    with read(pa.table({"n": range(100)}).to_reader(10)) as reading:
        assert list(tmp_path.glob("*/*"))
        assert [reading.frame.collect()["n"].to_list() for _ in "12"] == [list(range(100))] * 2
    assert not list(tmp_path.iterdir())


def test_sparks_far_timestamps_survive(load, tmp_path):
    moments = [datetime(9999, 12, 31), datetime(2024, 1, 5)]
    path = tmp_path / "spark.parquet"
    pq.write_table(pa.table({"t": moments}), path, flavor="spark", store_schema=False)
    assert load(path)[0]["t"].to_list() == moments


def test_a_damaged_parquet_file_is_refused(load_text):
    with pytest.raises(InputError, match="data.parquet.*damaged"):
        load_text(b"PAR1 and no more", "data.parquet")


def write(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        if isinstance(content, str):
            (folder / name).write_text(content)
        else:
            pl.DataFrame(content).write_parquet(folder / name)


def test_a_folder_is_typed_as_one_table_in_natural_order(load, tmp_path):
    files = {"m2.csv": "zip,n\n80202,1\n", "m10.csv": "N;ZIP;new\n2,5;02134;x\n"}
    write(tmp_path, files | {"README.md": "hello", ".hidden.csv": "a\n1", "_SUCCESS": ""})
    for location in tmp_path, tmp_path / "m*.csv":
        frame, notes = load(location)
        assert frame.rows() == [("80202", 1.0, None), ("02134", 2.5, "x")]
        assert "Read 2 files" in notes and '"new": missing, so null, in "m2.csv"' in notes


def test_a_note_on_many_files_is_given_once_and_names_one(load, tmp_path):
    write(tmp_path, {f"{n}.csv": "a,b\n1,2\n" + "\n" * n for n in range(5)})
    assert load(tmp_path)[1].splitlines()[1:] == [
        '"1.csv" (and likewise 3 other files): Left out 1 empty row (keep_empty_rows).'
    ]


@pytest.mark.parametrize(("suffix", "content"), [("csv", "n\n1\n"), ("parquet", {"n": [1]})])
def test_partition_folders_become_columns(load, tmp_path, suffix, content):
    write(tmp_path, {f"a=b/year=2024/zip={zip}/0.{suffix}": content for zip in ("02134", "80202")})
    frame, _ = load(tmp_path / "a=b")
    assert frame.columns == ["n", "year", "zip"]
    assert frame.rows() == [(1, 2024, "02134"), (1, 2024, "80202")]


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ({"a.csv": "a\n1", "b.json": "[1]"}, "several formats"),
        ({"a.csv": "a\n1", "b.csv": "b\n1"}, "no column in common"),
        ({"a.csv": "a,b\n1,2", "b.csv": "a,b\n1,2\n1,2,3"}, "b.csv.*Row 3"),
        ({"a.parquet": {"n": [2**60 + 1]}, "b.parquet": {"n": [0.5]}}, "Float64 in .*b.parquet"),
        ({"a.parquet": {"n": [1]}, "_delta_log/0.json": "{}"}, "Delta table"),
    ],
)
def test_a_folder_that_is_not_one_table_is_refused(load, tmp_path, files, cause):
    write(tmp_path, files)
    with pytest.raises(InputError, match=cause):
        load(tmp_path)


def test_a_name_that_exists_is_not_a_pattern(load, tmp_path):
    write(tmp_path, {"sales[1].csv": "v\nright", "sales1.csv": "v\nwrong"})
    assert load(tmp_path / "sales[1].csv")[0].item() == "right"
    with pytest.raises(NotFoundError, match="Did you mean .*sales1.csv"):
        load(tmp_path / "sales2.csv")
    with pytest.raises(NotFoundError, match="No data files"):
        load(tmp_path / "*.json")


def test_a_json_number_among_strings_keeps_its_point(load_text):
    frame, notes = load_text('[{"a": 1.234}, {"a": "1,5"}]', "a.json")
    assert frame["a"].to_list() == ["1.234", "1,5"] and "different decimal marks" in notes


@pytest.mark.parametrize("orient", ["columns", "split"])
def test_json_keys_that_do_more_than_count_rows_are_kept(load_text, orient):
    content = pd.DataFrame({"DE": [1, 2], "key": [3, 4]}, index=[2020, 2021]).to_json(orient=orient)
    frame, notes = load_text(content, "a.json", schema={"key_2": int})
    assert frame.rows() == [(2020, 1, 3), (2021, 2, 4)] and '"key_2"' in notes


def test_nested_values_that_one_file_leaves_empty_take_the_type_of_another(load, tmp_path):
    early = {"tags": [], "at": {"x": None}, "never": []}
    late = {"tags": [1], "at": {"x": 2}, "never": []}
    write(tmp_path, {"a.jsonl": json.dumps(early), "b.jsonl": json.dumps(late)})
    frame, _ = load(tmp_path)
    assert frame.to_dicts() == [early, late] and frame.schema["never"] == pl.List(pl.String)


def test_no_nested_value_is_rounded_to_fit_another_file(load, tmp_path):
    write(tmp_path, {"a.parquet": {"n": [{"x": 2**53 + 1}]}, "b.parquet": {"n": [{"x": 0.5}]}})
    with pytest.raises(InputError, match="b.parquet"):
        load(tmp_path)


def test_data_that_a_folder_leaves_out_is_named(load, tmp_path):
    write(tmp_path, dict.fromkeys(["in/a.csv", "in/_b.csv", "in/_SUCCESS", "old/c.csv"], "a\n1"))
    (tmp_path / "in/linked").symlink_to(tmp_path / "old")
    assert 'Left out 2 other files: "_b.csv", "linked".' in load(tmp_path / "in")[1]


def test_files_from_different_countries_settle_nothing_for_each_other(load, tmp_path):
    us, de = "n,x,day\n1.25,1.5,03/25/2024\n", "n;x;day\n2.000;2;03.04.2024\n"
    write(tmp_path, {"a.csv": us, "b.csv": de})
    frame, notes = load(tmp_path)
    assert frame.row(1) == ("2.000", 2.0, "03.04.2024") and "only some of the files" in notes


def test_null_values_apply_to_typed_columns_too(load, load_text):
    typed = pl.DataFrame({"n": [-999, 1], "x": [-999.0, 0.5], "day": [date.max, date.min]})
    words = [-999, "9999-12-31", "NA"]
    assert load(typed, null_values=words)[0].rows() == [(None, None, None), typed.row(1)]
    assert load_text("a,n\nx,-999\n", null_values=words)[0].row(0) == ("x", None)


@pytest.mark.parametrize(("day", "note"), [("25/12/55", "1969 to 2068"), ("12345", "day number")])
def test_a_guess_at_an_appended_date_is_announced(load_text, day, note):
    assert note in load_text(f"day\n{day}\n", like=pl.Schema({"day": pl.Date}))[1]


def test_merged_rows_and_formulas_that_never_ran_are_announced(load, workbook, tmp_path):
    book = openpyxl.Workbook()
    sheet = book.create_sheet("R&D")
    for row in ["Title"], [], ["region", "n", "twice"], ["N", 1, "=B4*2"], [None, 2, "=B5*2"]:
        sheet.append(row)
    for cells in "A1:C2", "A4:A5":
        sheet.merge_cells(cells)
    book.save(path := tmp_path / "made.xlsx")
    frame, notes = load(path)
    assert frame.rows() == [("N", 1, None), (None, 2, None)]
    assert "1 range of merged cells, such as A4:A5" in notes
    assert "2 formulas never calculated, such as C4" in notes
    assert "never calculated" in load(workbook(Data=[["a", "b"], [1, "=A2*2"]]))[1]
