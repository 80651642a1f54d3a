from datetime import date

import duckdb
import openpyxl
import polars as pl
import pytest

from injectlab.errors import InputError

ROWS = pl.DataFrame(
    {"*": ["02134", "80202"], "day": [date(2024, 3, 4), None], "price": [1.234, 0.1], "n": [1, 2]}
)


@pytest.mark.parametrize("suffix", ["csv", "tsv", "parquet", "xlsx", "json", "jsonl"])
def test_an_export_loads_back_the_same(retail, tmp_path, suffix):
    retail.load_table("out", ROWS)
    path = tmp_path / f"out.{suffix}"
    assert not retail.export_table("out", path).notes
    retail.load_table("back", path)
    assert retail["back"].collect().equals(ROWS)


def test_text_that_looks_like_a_formula_stays_text(retail, tmp_path):
    retail.load_table("t", pl.DataFrame({"v": ["=1+1", "-5"]}))
    retail.export_table("t", tmp_path / "t.xlsx")
    cell = openpyxl.load_workbook(tmp_path / "t.xlsx").active["A2"]
    assert (cell.value, cell.data_type) == ("=1+1", "s")
    path = tmp_path / "t.csv"
    assert "before 1 text" in str(retail.export_table("t", path))
    assert path.read_text() == "v\n'=1+1\n-5\n"
    retail.export_table("t", path, escape_formulas=False)
    assert path.read_text() == "v\n=1+1\n-5\n"


def test_an_unknown_format_is_refused(retail, tmp_path):
    with pytest.raises(InputError, match="csv"):
        retail.export_table("sales", tmp_path / "sales.doc")


def test_duckdb_reads_an_injected_table_in_place(retail, team, sales, notices):
    assert team.files("sales") == retail.files("sales")
    assert duckdb.read_parquet(team.files("sales")).fetchall() == sales.rows()
    team.derive("sales", net="price * qty")
    team.files("sales")
    assert '"net"' in notices[0]
    assert duckdb.read_parquet(team.files("sales", "net")).fetchall() == [(3, 5), (1, 4), (2, 10)]


def test_through_the_front_ends(retail, shell, cli, tmp_path):
    shell("%project retail\n%export_table sales out.csv")
    assert pl.read_csv(tmp_path / "out.csv").height == 3
    assert shell("%files sales") == cli("files", "sales", "-p", "retail")[1].split()
