"""What a table keeps when its rows are loaded again."""

from datetime import date, timedelta

import polars as pl
import pytest

from injectlab.errors import RefusedError

SCORES = pl.DataFrame({"id": [1, 2, 3], "score": [10, 20, 30], "rank": [3, 2, 1]})


def test_added_values_come_back_with_their_rows(retail, realm, sales):
    retail.add_columns("sales", SCORES, on="id")
    retail.load_table("sales", sales.head(1))
    retail.rename_column("sales", "id", "sale")
    retail.rename_column("sales", "score", "points")
    retail.add_columns("sales", pl.DataFrame({"sale": [3], "rank": [9]}), on="sale")
    realm.gc(grace=timedelta(0))
    retail.load_table("sales", sales.tail(2), "append")
    rows = retail["sales"].select("sale", "points", "rank").collect().rows()
    assert rows == [(3, 30, 9), (1, 10, None), (2, 20, None)]


def test_added_values_outlast_a_bad_version_of_a_package(retail, team, sales):
    team.add_columns("sales", SCORES, on="id")
    for rows in sales.head(1), sales:
        retail.load_table("sales", rows)
        retail.create_package("core")
        team.refresh()
    assert team["sales"].collect()["score"].to_list() == [30, 10, 20]


def test_a_package_names_no_values_but_those_of_its_rows(retail, tmp_path):
    before = set(tmp_path.rglob("*.parquet"))
    for _ in "12":
        retail.add_columns("sales", SCORES, on="id")
        assert retail.create_package("core").version == 2
    (aligned,) = retail.files("sales", "score")
    (given,) = (p for p in set(tmp_path.rglob("*.parquet")) - before if str(p) != aligned)
    hub = b"".join(f.read_bytes() for f in (tmp_path / "realm/hub").rglob("*") if f.is_file())
    assert given.stem.encode() not in hub


@pytest.mark.parametrize("batch", [0, 20270101, date(2027, 1, 1)])
def test_a_batch_id_may_be_a_number_or_a_date(retail, batch):
    for spelled in batch, batch, str(batch):
        retail.load_table("shops", pl.DataFrame({"shop": ["east"]}), "append", batch=spelled)
    assert retail["shops"].collect().height == 3


def test_losing_the_key_is_announced(retail, sales):
    assert "no longer has a key" in str(retail.load_table("sales", sales.drop("id")))


def test_rows_that_bring_a_derived_column_are_told_to_leave_it_out(retail):
    retail.derive(table="sales", net="price * qty")
    with pytest.raises(RefusedError, match="Leave it out of the new rows"):
        retail.load_table("sales", retail["sales"].head(1))


def test_running_all_again_keeps_a_rename(retail, tmp_path):
    (more := tmp_path / "more.csv").write_text("v\n3\n")
    for _ in "12":
        retail.load_table("t", pl.DataFrame({"v": ["01", "2"]}), key="v")
        retail.load_table("t", more, "append")
        retail.rename_column("t", "v", "val")
        retail.derive("t", w="val || '!'")
        assert retail["t"].collect().rows() == [("01", "01!"), ("2", "2!"), ("3", "3!")]
    retail.load_table("t", pl.DataFrame({"v": ["4"]}))
    assert "unchanged" in str(retail.load_table("t", pl.DataFrame({"v": ["4"]})))
