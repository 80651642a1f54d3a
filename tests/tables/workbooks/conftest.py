import os
from datetime import date

import polars as pl
import pytest
import xlsxwriter


@pytest.fixture
def book(tmp_path):
    """Writes a workbook from rows by sheet. Each writing has a later time stamp."""

    def write(sheets, name="codes.xlsx"):
        path = tmp_path / name
        path.parent.mkdir(exist_ok=True)
        stamp = path.stat().st_mtime + 1 if path.exists() else 10**9
        options = {"default_date_format": "d/m/yy", "strings_to_formulas": False}
        with xlsxwriter.Workbook(path, options) as workbook:
            for title, rows in sheets.items():
                sheet = workbook.add_worksheet(title)
                for number, row in enumerate(rows):
                    sheet.write_row(number, 0, row)
        os.utime(path, (stamp, stamp))
        return path

    return write


@pytest.fixture
def survey(realm):
    project = realm.project("survey", create=True)
    people = {
        "id": [4, 3, 2, 1],
        "region": ["N", "S", "X", None],
        "sex": [1, 2, 2, 1],
        "age": [17, 18, 90, None],
        "joined": [date(2024, 3, 31), date(2024, 4, 1), None, date(2020, 1, 1)],
    }
    project.load_table("people", pl.DataFrame(people), key="id")
    return project


@pytest.fixture
def column():
    def values(project, name, table="people"):
        return project[table].collect().get_column(name).to_list()

    return values
