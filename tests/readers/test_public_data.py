"""Other projects' test files, loaded into a project and compared with their right answers."""

import json
import sqlite3
from contextlib import closing
from decimal import Decimal

import fastexcel
import polars as pl
import pyarrow.parquet as pq
import pytest

from injectlab.errors import InputError
from injectlab.readers.databases.connect import quote
from tests.support.needs import public_data


@pytest.fixture
def loaded(realm):
    project = realm.project("public", create=True)

    def load(data, **options):
        project.load_table("t", data, **options)
        return project["t"].collect()

    return load


def files(folder, pattern):
    found = sorted(public_data(f"public/{folder}").glob(pattern))
    assert found
    return found


def test_csv_spectrum(loaded):
    for path in files("csv-spectrum", "csvs/*.csv"):
        answer = json.loads((path.parents[1] / "json" / f"{path.stem}.json").read_bytes())
        assert loaded(path, infer_types=False).to_dicts() == answer, path


def test_parquet_testing(loaded):
    for path in files("parquet-testing", "*.parquet"):
        frame = loaded(path)
        answer = pl.DataFrame(pq.read_table(path, coerce_int96_timestamp_unit="us"))
        assert frame.cast(dict(answer.schema)).equals(answer), path
        if (spelled := path.with_name(f"{path.stem}_expect.csv")).exists():
            assert frame.cast(pl.String).rows() == pl.read_csv(spelled, infer_schema=False).rows()


def test_readxl_twins_hold_the_same_table(load):
    for old in files("readxl", "*.xls"):
        new = old.with_name(f"{old.stem.replace('-xls', '-xlsx')}.xlsx")
        for sheet in fastexcel.read_excel(old).sheet_names if new.exists() else ():
            if fastexcel.read_excel(old).load_sheet(sheet, dtypes="string").width:
                assert load(old, sheet=sheet)[0].equals(load(new, sheet=sheet)[0]), (old, sheet)


def test_fastexcels_files_open_unless_they_are_empty(load):
    for path in files("fastexcel", "*.[ox]*"):
        if path.stem == "empty":
            with pytest.raises(InputError, match="no rows"):
                load(path)
        else:
            assert load(path)[0].width, path


def test_one_table_in_many_formats(loaded):
    for path in files("frictionless", "table.*"):
        assert loaded(path).rows()[:2] == [(1, "english"), (2, "中国人")], path


def test_chinook_loads_whole_from_sqlite_and_from_postgres(loaded, postgres):
    (path,) = files("chinook", "*.sqlite")
    truth = json.loads(path.with_name("tables_truth.json").read_text())["tables"]
    with closing(sqlite3.connect(path)) as source:
        for name, table in truth.items():
            declared = source.execute("SELECT name, type FROM pragma_table_info(?)", [name])
            columns = ", ".join(f"{table['columns'][c]} {kind}" for c, kind in declared)
            columns = columns.replace("NVARCHAR", "VARCHAR").replace("DATETIME", "TIMESTAMP")
            cursor = source.execute(f"SELECT * FROM {quote(name)}")
            rows = pl.DataFrame(cursor.fetchall(), orient="row", infer_schema_length=None)
            postgres.run(
                f"CREATE TABLE {table['new']} ({columns});\n"
                f"COPY {table['new']} FROM STDIN CSV;\n{rows.write_csv(include_header=False)}\\.\n"
            )
    for name, table in truth.items():
        here, there = loaded(path, table=name), loaded(postgres.uri, table=table["new"])
        assert (here.height, here.columns) == (table["rows"], list(table["columns"]))
        assert there.columns == list(table["columns"].values())
        assert set(there.rows()) == set(here.rows()) and there.height == here.height
    assert loaded(path, table="Invoice")["Total"].sum() == Decimal("2328.60")
