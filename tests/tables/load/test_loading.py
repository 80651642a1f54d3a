import pandas as pd
import polars as pl
import pytest

from injectlab import InputError
from injectlab.store.files import chunking
from tests.support.snapshots import column, row, unchanged


def test_every_kind_of_input_gives_the_same_table(retail, sales, tmp_path):
    sales.write_csv(tmp_path / "s.csv")
    sales.write_parquet(tmp_path / "s.parquet")
    indexed = sales.to_pandas().set_index("id")
    for data in (
        sales.lazy(),
        sales.to_arrow(),
        indexed,
        tmp_path / "s.csv",
        f"{tmp_path}/s.parquet",
    ):
        retail.load_table("t", data)
        assert retail["t"].collect().equals(sales)


def test_a_frame_is_fixed_when_it_is_taken(retail, sales):
    taken = retail["sales"]
    retail.load_table("sales", sales.head(1))
    assert isinstance(taken, pl.LazyFrame)
    assert taken.collect().equals(sales)


def test_an_append_always_appends_except_a_file_or_batch_that_is_held(retail, sales, tmp_path):
    sales.write_csv(tmp_path / "s.csv")
    for _ in range(2):
        retail.load_table("frames", sales, mode="append")
        retail.load_table("files", tmp_path / "s.csv", mode="append")
        retail.load_table("batches", sales, mode="append", batch="monday")
    assert [row(retail.tables(), name)["rows"] for name in ("frames", "files", "batches")] == [
        6,
        3,
        3,
    ]


def test_an_append_takes_other_column_orders_and_lossless_types(retail):
    retail.load_table(
        "sales", pl.DataFrame({"qty": [7.0], "id": [9], "price": [None]}), mode="append"
    )
    assert retail["sales"].collect().row(-1) == (9, None, 7)


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        ({"id": [9], "price": [1.0]}, 'lack column "qty"'),
        ({"id": [9], "price": [1.0], "qty": [1], "x": [1]}, 'extra column "x"'),
        ({"id": [9], "price": [1.0], "qty": ["2"]}, "is String where the table has Int64"),
        ({"id": [9], "price": [2**53 + 1], "qty": [1]}, "would change the value"),
        ({"id": [1], "price": [1.0], "qty": [1]}, "already has the key id=1"),
        ({"id": [9, 9], "price": [1.0, 1.0], "qty": [1, 1]}, "id=9 in 2 rows"),
        ({"id": [9, None], "price": [1.0, 1.0], "qty": [1, 1]}, "null in 1 row"),
    ],
)
def test_rows_that_do_not_fit_change_nothing(realm, retail, rows, cause):
    with unchanged(realm), pytest.raises(InputError, match=cause):
        retail.load_table("sales", pl.DataFrame(rows), mode="append", evolve="column" not in cause)


def test_an_upsert_updates_in_place_and_writes_only_the_files_it_touches(realm, monkeypatch):
    monkeypatch.setattr(chunking, "MAX_FILE_ROWS", 4)
    project = realm.project("p", create=True)
    project.load_table("t", pl.DataFrame({"k": range(12), "v": ["old"] * 12}), key="k")
    before = project.files("t")
    changes = pl.DataFrame({"k": [20, 5, 4], "v": ["new"] * 3})
    project.load_table("t", changes, mode="upsert")
    assert column(project["t"], "k") == [*range(12), 20]
    assert column(project["t"].filter(v="new"), "k") == [4, 5, 20]
    assert [path in before for path in project.files("t")] == [True, False, True, False]
    with unchanged(realm):
        project.load_table("t", changes, mode="upsert")


def test_an_upsert_needs_a_key(retail):
    with pytest.raises(InputError, match="needs a key"):
        retail.load_table("shops", pl.DataFrame({"shop": ["east"]}), mode="upsert")


def test_many_appends_keep_their_order_and_leave_few_files_to_read(realm):
    project = realm.project("p", create=True)
    project.load_table("t", pl.DataFrame({"n": [0]}))
    project.derive("t", twice="n * 2")
    for number in range(1, 30):
        project.load_table("t", pl.DataFrame({"n": [number]}), mode="append")
    assert project["t"].collect().rows() == [(n, 2 * n) for n in range(30)]
    assert project.tables()["bytes"].item() < 30 * 500


def test_to_pandas_keeps_long_ids_beside_nulls(retail):
    retail.load_table("t", pl.DataFrame({"id": [2**53 + 1, None], "n": [1, 2]}))
    frame = retail.to_pandas("t")
    assert frame["id"][0] == 2**53 + 1 and pd.isna(frame["id"][1])
    assert retail.to_pandas("t", ["n"], where="id IS NULL").to_dict("list") == {"n": [2]}
