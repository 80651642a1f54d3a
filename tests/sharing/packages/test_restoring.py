"""`restore_table` gives the version's table exactly."""

from datetime import timedelta

import polars as pl
import pytest
from msgspec.structs import replace
from polars.testing import assert_frame_equal

from injectlab import Realm
from injectlab.sharing.packages import publish
from injectlab.tables.load import batches


def swap(project):
    for column, to in (("price", "spare"), ("qty", "price"), ("spare", "qty")):
        project.rename_column("sales", column, to)


def scores(*ids):
    return pl.DataFrame({"id": ids, "score": [n / 10 for n in ids]})


CHANGES = {
    "nothing": lambda p: None,
    "other rows": lambda p: p.load_table("sales", pl.DataFrame({"id": 9, "price": 1.0, "qty": 1})),
    "other values": lambda p: p.add_columns("sales", scores(9), on="id"),
    "another formula": lambda p: p.derive("sales", net="price + qty"),
    "another column": lambda p: p.derive("sales", tax="net / 10"),
    "fewer columns": lambda p: p.drop_columns("sales", ["net", "score", "draw"]),
    "swapped names": swap,
    "dropped": lambda p: p.drop_table("sales"),
    "rebuilt": lambda p: p.rebuild(),
}


@pytest.fixture
def then(retail):
    retail.derive("sales", net="price / qty", draw="random()")
    retail.add_columns("sales", scores(1, 2, 3), on="id")
    return retail.create_package("p", "sales")["sales"].collect()


@pytest.mark.parametrize("change", CHANGES)
def test_the_table_is_the_versions_and_goes_on_working(realm, retail, then, change):
    CHANGES[change](retail)
    files = set(realm.path.rglob("*.parquet"))
    done = retail.restore_table("sales", "p@1")
    assert_frame_equal(retail["sales"].collect(), then)
    assert set(realm.path.rglob("*.parquet")) == files and "carried" not in repr(done)
    assert ('Removed column "tax" (net / 10)' in repr(done)) == (change == "another column")
    if change not in ("dropped", "rebuilt"):
        assert realm.package("p@1").status == "online"
    retail.load_table("sales", pl.DataFrame({"id": 1, "price": 9.0, "qty": 2}), "upsert")
    rows = retail["sales"].select("net", "score").collect().rows()
    assert rows == [(1.25, 0.3), (4.5, 0.1), (0.1, 0.2)]


def test_checks_and_reports_stay_on_their_columns(retail, then):
    retail.add_check("sales", condition="price < 5")
    retail.add_report("most", "SELECT max(price) AS most FROM sales")
    swap(retail)
    retail.restore_table("sales", "p@1")
    assert retail.report("most").collect().item() == 4.0
    assert retail.create_package("other").version == 1


def test_a_renamed_table_is_restored_under_its_new_name(retail, then, sales):
    retail.rename_table("sales", "orders")
    retail.load_table("orders", sales.head(1))
    retail.restore_table("orders", "p@1")
    assert_frame_equal(retail["orders"].collect(), then)


def deliver(project, days, mode="append"):
    for day in days:
        project.load_table("t", pl.DataFrame({"day": [day]}), mode, batch=day)
    return "".join(project["t"].collect()["day"])


@pytest.mark.parametrize("most", [2, 4, 500])
def test_the_table_holds_the_batches_that_it_held_then(realm, retail, monkeypatch, most):
    monkeypatch.setattr(batches, "MAX_RECENT", most)
    deliver(retail, "abcdef")
    retail.create_package("p", "t")
    deliver(retail, "g", "replace")
    assert deliver(retail, "af") == "gaf"
    realm.gc(timedelta(0))
    retail.restore_table("t", "p@1")
    assert deliver(retail, "abcdefg") == "abcdefg"


def test_a_version_with_only_its_last_batches_takes_the_rest_from_the_table(retail, monkeypatch):
    def cut(table):
        return replace(table.without_batches(), batches=("c", "d", "e"))

    deliver(retail, "abcde")
    monkeypatch.setattr(publish, "_as_published", cut)
    retail.create_package("p", "t")
    monkeypatch.setattr(batches, "FORMAT_1_BATCHES", 3)
    deliver(retail, "f")
    retail.restore_table("t", "p@1")
    assert deliver(retail, "abcdef") == "abcdef"


def test_the_next_transfer_brings_the_restored_column_names(retail, sales, tmp_path):
    (tmp_path / "feed").mkdir()
    sales.write_csv(tmp_path / "feed" / "orders.csv")
    retail.add_source("feed", tmp_path / "feed")
    retail.commit_metadata("feed", include="*")
    retail.transfer("feed")
    retail.derive("orders", net="price * qty")
    then = retail.create_package("p", "orders")["orders"].collect()
    retail.rename_column("orders", "price", "cost")
    retail.restore_table("orders", "p@1")
    retail.transfer("feed")
    assert_frame_equal(retail["orders"].collect(), then)


def test_a_consumer_needs_none_of_the_batch_lists(retail, monkeypatch, tmp_path):
    monkeypatch.setattr(batches, "MAX_RECENT", 2)
    deliver(retail, "abc")
    retail.create_package("p", "t", path=tmp_path / "p.zip", with_data=True)
    elsewhere = Realm(tmp_path / "elsewhere")
    far = elsewhere.project("far", create=True)
    far.inject("p", path=tmp_path / "p.zip")
    far.create_package("onward")
    assert deliver(far, "") == "abc" and elsewhere.doctor().ok
