import csv
import json
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal

import openpyxl
import polars as pl
import pytest
from polars.testing import assert_frame_equal

from injectlab.errors import InputError, StorageError
from injectlab.tables.export.writers import SINKS, format_of, whole_file

AWKWARD = pl.LazyFrame(
    {
        "*": ['a,"b"\nc', None],
        "^a$": [[1, 2], None],
        "pair": [{"*": b"\xff", "n": 1}, None],
        "wait": [timedelta(hours=1), None],
        "kind": pl.Series(["x", None], dtype=pl.Categorical),
    }
)


def write_table(frame, path, format=None):
    open_sink = SINKS[format_of(path, format)]
    with whole_file(path) as file, open_sink(frame, file) as sink:
        sink.collect()
    return path


def csv_rows(path):
    with path.open(newline="") as file:
        return list(csv.reader(file))


def test_parquet_keeps_everything(tmp_path):
    assert_frame_equal(pl.scan_parquet(write_table(AWKWARD, tmp_path / "t.parquet")), AWKWARD)


def test_csv_spells_what_it_has_no_type_for(tmp_path):
    assert csv_rows(write_table(AWKWARD, tmp_path / "new" / "t.CSV")) == [
        ["*", "^a$", "pair", "wait", "kind"],
        ['a,"b"\nc', "[1,2]", '{"*":"/w==","n":1}', "PT1H", "x"],
        ["", "", "", "", ""],
    ]


@pytest.mark.parametrize("rows", [0, 1, 300_000])
def test_json_is_one_array(tmp_path, rows):
    frame = pl.select(n=pl.int_range(rows), text=pl.lit("a\nb"))
    assert (
        json.loads(write_table(frame.lazy(), tmp_path / "t.json").read_text()) == frame.to_dicts()
    )


def test_json_lines_nest(tmp_path):
    first = write_table(AWKWARD, tmp_path / "t.ndjson").read_text().splitlines()[0]
    assert json.loads(first)["pair"] == {"*": "/w==", "n": 1}


def test_csv_escapes_formulas_and_no_other_text(tmp_path):
    formulas = ["=1+1", " =A1", "+cmd|' /C calc'!A0", "@SUM(A1)", "-2+HYPERLINK(A1)"]
    harmless = ["-", "-5", "+1 (555) 010 0000", "@anna", "a=b"]
    path = write_table(pl.LazyFrame({"=h": formulas + harmless}), tmp_path / "t.csv")
    assert [row[0] for row in csv_rows(path)] == ["'=h", *("'" + f for f in formulas), *harmless]


@pytest.mark.parametrize(
    ("value", "stored"),
    [
        ("=1+1", "=1+1"),
        ("{=A1}", "{=A1}"),
        ("<r>a & b</r>", "<r>a & b</r>"),
        ("02134", "02134"),
        (9007199254740993, "9007199254740993"),
        (Decimal("12.50"), 12.5),
        (Decimal("1234567890.1234567"), "1234567890.1234567"),
        (float("inf"), "inf"),
        (True, True),
        (date(2024, 1, 5), datetime(2024, 1, 5)),
        (date(1850, 1, 5), "1850-01-05"),
        (datetime(2024, 1, 5, 6, tzinfo=UTC), "2024-01-05 06:00:00+00:00"),
    ],
)
def test_a_sheet_changes_no_value_and_holds_no_formula(tmp_path, value, stored):
    path = write_table(pl.LazyFrame({"=h": [value]}), tmp_path / "t.xlsx")
    cells = openpyxl.load_workbook(path).active["A"]
    assert [cell.value for cell in cells] == ["=h", stored]
    assert all(cell.data_type != "f" for cell in cells)


@pytest.mark.parametrize(
    "frame", [pl.select(n=pl.int_range(1_048_576)), pl.DataFrame({"text": ["x" * 40_000]})]
)
def test_a_sheet_refuses_what_it_would_cut(tmp_path, frame):
    with pytest.raises(InputError, match="A sheet holds at most"):
        write_table(frame.lazy(), tmp_path / "t.xlsx")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("suffix", ["csv", "tsv", "json", "jsonl", "parquet", "xlsx"])
def test_a_failure_leaves_the_old_file(tmp_path, suffix):
    path = tmp_path / f"t.{suffix}"
    path.write_text("old")
    with pytest.raises(pl.exceptions.InvalidOperationError):
        write_table(pl.LazyFrame({"n": ["1", "x"]}).cast(pl.Int64), path)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]


def test_a_private_file_stays_private(tmp_path):
    path = tmp_path / "t.csv"
    path.touch(mode=0o600)
    assert write_table(AWKWARD, path).stat().st_mode & 0o777 == 0o600


def test_bad_targets_are_named(tmp_path):
    with pytest.raises(InputError, match="one of csv"):
        write_table(AWKWARD, tmp_path / "t.doc")
    with pytest.raises(InputError, match="folder"):
        write_table(AWKWARD, tmp_path, "csv")
    (tmp_path / "file").touch()
    with pytest.raises(StorageError, match="Could not write"):
        write_table(AWKWARD, tmp_path / "file" / "t.csv")
