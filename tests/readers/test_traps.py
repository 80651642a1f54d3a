"""Small files that the usual readers get wrong without a word."""

from datetime import date
from pathlib import Path

import polars as pl
import pytest

TRAPS = Path(__file__).with_name("traps")
ORDER = {"order_id": 1001, "zip": "02134", "order_date": date(2024, 1, 5), "amount": 1234.5}

# For each file: its shape, a row's position, values in that row, and what the result must say.
RESULTS = {
    "leading-zeros.csv": ((2, 1), 0, {"zip": "02134"}, ""),
    "big-id-and-decimal.csv": ((2, 1), 0, {"id": 9007199254740993}, ""),
    "late-decimal.csv": ((151, 1), -1, {"qty": 2.5}, ""),
    "late-decimal.sqlite": ((151, 1), -1, {"v": 2.5}, ""),
    "late-text.xlsx": ((1101, 2), -1, {"code": "A17"}, "A17"),
    "decimal-comma.csv": ((1, 2), 0, {"price": 10.2}, "decimal_comma"),
    "german-excel.csv": ((6, 8), 0, ORDER, "encoding"),
    "title-unpadded.csv": ((6, 8), 0, ORDER, "skip_rows"),
    "us-dates.csv": ((2, 1), 0, {"d": "03/04/2024"}, "day_first"),
    "cp1252-header.csv": ((1, 1), 0, {"Código": 1}, "encoding"),
    "utf16.csv": ((1, 2), 0, {"a": 1, "b": 2}, ""),
    "inch-marks.csv": ((4, 2), 0, {"item": '12" pipe'}, ""),
    "one-column.csv": ((2, 1), 1, {"tag": "blue;green"}, ""),
    "duplicate-headers.csv": ((1, 2), 0, {"a": 1, "a_2": 2}, "a_2"),
    "duplicate-headers.xlsx": ((1, 2), 0, {"a": 1, "a_2": 2}, "a_2"),
    "star-columns.csv": ((1, 4), 0, {"*": 1, "^a$": 2, "a": 3, "b.c": 4}, ""),
    "sales[1].csv": ((1, 1), 0, {"v": "right"}, ""),
    "pandas-ordered-category.parquet": ((2, 1), 0, {"c": "lo"}, ""),
}


@pytest.mark.parametrize("front_end", ["python", "magic", "command line"])
def test_every_trap_gives_its_right_result(realm, shell, cli, front_end):
    project = realm.project("p", create=True)
    shell("%project p")

    def load(path):
        if front_end == "python":
            return str(project.load_table("t", path))
        if front_end == "magic":
            return f"""{shell(f'%load_table t "{path}"')}{shell.out}"""
        return "".join(cli("load-table", "t", path, "-p", "p")[1:])

    for name, (shape, row, values, said) in RESULTS.items():
        assert said in load(TRAPS / name), name
        frame = project["t"].collect()
        assert frame.shape == shape and values.items() <= frame.row(row, named=True).items(), name


def test_accents_and_the_order_of_categories_survive(retail):
    retail.load_table("t", TRAPS / "german-excel.csv")
    orders = retail["t"].collect()
    assert (orders["customer"][2], orders["note"][1]) == ("Chloé Martin", "gift 5€")
    retail.load_table("t", TRAPS / "pandas-ordered-category.parquet")
    assert retail["t"].reverse().sort("c").collect()["c"].to_list() == ["lo", "hi"]


def test_options_reach_the_reader_from_every_front_end(retail, shell, cli, tmp_path):
    (tmp_path / "in.csv").write_text("03/04/2024\t1,5\t7\t?\n")
    options = (
        "--no-header --separator tab --day-first --null-values ? "
        "--schema column_2=Decimal(10,2) column_3=String"
    )
    shell(f"%project retail\n%load_table one in.csv {options}")
    assert cli("load-table", "two", tmp_path / "in.csv", *options.split(), "-p", "retail")[0] == 0
    for table in "one", "two":
        assert retail[table].collect().row(0) == (date(2024, 4, 3), 1.5, "7", None)
        assert retail[table].collect_schema()["column_2"] == pl.Decimal(10, 2)
