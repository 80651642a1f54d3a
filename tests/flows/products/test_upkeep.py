"""Data products beside compaction, clean-up and backups."""

from datetime import timedelta

import polars as pl

from injectlab import Realm
from tests.flows.products.feed import day, values


def test_a_renaming_a_derived_column_or_a_compaction_is_no_asset(feed, product):
    feed.deliver(orders=[2, 3])
    product.add_pipeline("p", "orders", target="all")
    product.sync()
    feed.project.rename_column("orders", "id", "number")
    feed.project.rename_table("orders", "sales")
    feed.project.derive("sales", twice="day * 2")
    feed.project.compact()
    feed.deliver()
    product.sync()
    assert product.assets("orders")["status"].to_list() == ["imported"] * 3


def test_a_clean_up_takes_nothing_that_is_staged_awaited_or_unseen(realm, feed, product):
    feed.mode = "replace"
    product.add_pipeline("p", ["orders", "stock"], sql="FROM stg_orders", mode="append")
    feed.deliver(orders=2)
    product.sync()
    feed.deliver(orders=3, stock=2)
    feed.deliver(orders=4, stock=3)
    realm.gc(grace=timedelta(0))
    assert values(product, "stg_orders") == [1]
    product.sync()
    feed.deliver(orders=5)
    realm.gc(grace=timedelta(0))
    assert values(product, "stg_orders") == [2, 3]


def test_assets_whose_version_was_collected_are_read_from_a_later_one(realm, feed, product):
    feed.deliver(orders=2, stock=2, mode="replace")
    feed.deliver(orders=3)
    product.sync()
    feed.deliver(orders=4)
    product.sync()
    realm.gc(grace=timedelta(0))
    product.add_pipeline("p", "orders")
    assert product.sync().ok
    assert values(product, "stg_orders") == [2, 3, 4]
    assert "collected by a clean-up" in product.assets("orders")["reason"][0]


def test_a_product_is_sound_and_goes_on_after_a_restore(realm, feed, product, tmp_path):
    rows = pl.DataFrame({"id": [1], "day": [2]})
    feed.project.load_table("orders", rows, "upsert", key="id", asset_date=day(2))
    feed.deliver()
    product.add_pipeline("p", "orders", target="all", mode="append")
    product.sync()
    realm.gc(grace=timedelta(0))
    assert realm.doctor(dry_run=True).details.is_empty()
    feed.deliver(orders=3)
    realm.backup(tmp_path / "backup")
    Realm.restore(tmp_path / "backup", tmp_path / "restored")
    restored = Realm(tmp_path / "restored").project("mart")
    assert values(restored, "stg_orders") == [1, 2]
    assert restored.sync().ok
    assert values(restored, "all") == [1, 2, 3]
