"""A product's own copy of its providers, as they change."""

import polars as pl
import pytest

from injectlab import InjectlabError
from tests.flows.products.feed import Feed, days, values


def disabled(frame, column="name"):
    return frame.filter("disabled")[column].to_list()


def pins(realm, package="shop"):
    return sorted(realm.consumers(package).select("version", "purpose").rows())


def test_each_list_is_a_frame_that_a_sync_updates(feed, product):
    columns = {"day": {"format": "d", "unit": "days"}}
    feed.project.describe_table("orders", "What was sold", columns)
    assert product.formats().is_empty()
    product.sync()
    assert product.providers().rows() == [
        ("shop", 1, "shop_source", product._open.realm.user, 2, False, None)
    ]
    assert product.entities().select("name", "description", "assets").rows() == [
        ("orders", "What was sold", 1),
        ("stock", None, 1),
    ]
    assert product.attributes("orders").select("name", "type", "unit").rows() == [
        ("id", "Int64", None),
        ("day", "Int64", "days"),
    ]
    assert product.formats().rows() == [("shop", "orders", "day", "d", False, None)]


def test_a_sync_with_nothing_new_commits_nothing(feed, product):
    product.add_pipeline("p", "orders", target="all")
    product.sync()
    revision = product._open.head().revision
    feed.load("orders", 2)
    product.subscribe("shop")
    product.add_pipeline("p", "orders", target="all")
    assert "nothing is new" in product.sync().summary
    assert product._open.head().revision == revision


def test_columns_formats_and_tables_that_vanish_are_disabled_and_come_back(feed, product):
    source, whole = feed.project, feed.project["orders"].collect()
    source.describe_table("orders", columns={"id": {"format": ",d"}})
    product.sync()
    source.describe_table("orders", columns={"id": {"format": ""}})
    source.load_table("orders", whole.drop("day"))
    source.create_package("shop", tables="orders")
    assert 'Entity "stock" is disabled' in str(product.sync())
    assert disabled(product.entities()) == disabled(product.assets(), "entity") == ["stock"]
    assert disabled(product.attributes("orders")) == ["day"]
    assert disabled(product.formats(), "format") == [",d"]

    source.load_table("orders", whole)
    source.describe_table("orders", columns={"id": {"format": ",d"}})
    source.create_package("shop", tables="*")
    assert 'Entity "stock" is back' in str(product.sync())
    for listed in (product.entities, product.attributes, product.formats, product.assets):
        assert not listed()["disabled"].any()


@pytest.mark.parametrize("fate", ["package deleted", "project missing", "project rebuilt"])
def test_a_provider_that_vanishes_and_returns_repeats_nothing(realm, feed, product, fate):
    product.add_pipeline("p", "orders", target="all")
    product.sync()
    if fate == "package deleted":
        realm.delete_package("shop", force=True)
    elif fate == "project missing":
        realm.delete_project("shop_source", force=True)
    else:
        feed.project.rebuild(force=True)
    assert product.sync().ok
    assert fate in product.providers()["reason"].item()
    assert product.assets()["disabled"].all() and product.entities().height == 2
    assert ("stg_orders" in product) == (fate != "project missing")

    if fate != "package deleted":
        feed = Feed(realm)
        feed.load("orders", 1)
    feed.deliver(orders=2)
    assert 'Provider "shop" is back' in str(product.sync())
    assert values(product, "all") == [1, 2]
    assert not product.assets("orders")["disabled"].any()


def test_a_name_that_someone_else_takes_is_not_trusted_unasked(realm, product, monkeypatch):
    realm.delete_package("shop", force=True)
    with monkeypatch.context() as patch:
        patch.setenv("JUPYTERHUB_USER", "other")
        Feed(type(realm)(realm.path)).deliver(orders=7)
    product.sync()
    assert "is now other's" in product.providers()["reason"].item()
    assert days(product, None) == [1]
    product.subscribe("shop")
    assert days(product, None) == [1, 7]


def test_a_deleted_table_leaves_staging_and_holds_up_no_other(feed, product, notices):
    sql = "SELECT day FROM stg_orders UNION ALL SELECT -day FROM stg_stock"
    product.add_pipeline("p", "orders", optional="stock", sql=sql, mode="append")
    product.sync()
    with pytest.raises(InjectlabError, match='1 consumer: "mart"'):
        feed.project.drop_table("stock")
    feed.project.drop_table("stock", force=True)
    assert "stg_stock" not in product and '"stg_stock" of shop@1 was removed' in notices[-1]
    feed.deliver(orders=2)
    assert product.sync().ok
    assert sorted(values(product, "p")) == [-1, 1, 2]


def test_a_hub_that_does_not_answer_disables_nothing(realm, product):
    (realm.path / "hub").rename(realm.path / "away")
    outcome = product.sync()
    assert not outcome.ok and "cannot be reached" in str(outcome)
    assert disabled(product.providers()) == []


@pytest.mark.parametrize("name", ["shop", "orders"])
def test_what_a_user_disables_waits_until_it_is_enabled(feed, product, name):
    product.add_pipeline("p", "orders", target="all")
    product.disable(name)
    feed.deliver(orders=2)
    product.subscribe("shop")
    product.sync()
    assert "all" not in product and "orders" in disabled(product.entities())
    product.enable(name)
    product.sync()
    assert values(product, "all") == [1, 2]


def test_yanked_assets_are_disabled_until_the_version_is_back(realm, feed, product):
    product.add_pipeline("p", ["orders", "stock"], target="all", sql="FROM stg_orders")
    product.sync()
    feed.deliver(orders=2)
    feed.deliver(orders=3)
    product.sync()
    feed.deliver(stock=[2, 3])
    realm.yank("shop@4", "wrong stock")
    realm.yank("shop@3", "wrong orders")
    assert "shop@3 was yanked: wrong orders" in str(product.sync())
    assert product.assets("orders")["disabled"].to_list() == [False, False, True]
    assert values(product, "all") == [1]
    realm.unyank("shop@4")
    product.sync()
    assert values(product, "all") == [1, 2, 3]


def test_a_container_is_followed_through_switches(realm):
    blue, green = Feed(realm, "blue"), Feed(realm, "green")
    blue.deliver(orders=[1, 2])
    green.deliver(orders=[1, 2, 3])
    product = realm.project("mart", create=True)
    realm.switch("live", "blue")
    product.subscribe("live")
    product.add_pipeline("p", "orders", target="all")
    for side in ("blue", "green", "blue", "green"):
        realm.switch("live", side)
        assert product.sync().ok
    assert values(product, "all") == [1, 2, 3]
    green.project.drop_table("orders", force=True)
    product.sync()
    assert disabled(product.entities()) == ["orders"]


def test_only_the_versions_that_are_still_needed_are_pinned(realm, feed, product):
    product.add_pipeline("p", ["orders", "stock"])
    for number in (2, 3, 4):
        feed.deliver(orders=number)
    feed.deliver(orders=5, mode="replace")
    product.disable("stock")
    product.sync()
    assert pins(realm) == [(4, "awaited"), (5, "subscribed")]
    product.drop_pipeline("p")
    assert pins(realm) == [(5, "subscribed")]
    product.unsubscribe("shop")
    assert pins(realm) == []


def test_a_rebuilt_product_imports_everything_afresh(feed, product):
    product.add_pipeline("p", "orders", target="all")
    feed.deliver(orders=2)
    product.sync()
    product.rebuild()
    product.sync()
    assert values(product, "all") == [1, 2]


def test_subscribing_again_goes_on_where_it_stopped(feed, product):
    product.add_pipeline("p", "orders", target="all")
    product.sync()
    product.unsubscribe("shop")
    feed.deliver(orders=2)
    product.sync()
    assert list(product) == ["all"]
    product.subscribe("shop")
    product.sync()
    assert values(product, "all") == [1, 2]


def test_bad_subscriptions_are_refused(feed, product):
    product.load_table("own", pl.DataFrame({"id": [1]}))
    product.create_package("mine")
    refusals = {"shpo": 'mean "shop"', "shop@1": "every version", "mine": "project's own"}
    for package, cause in refusals.items():
        with pytest.raises(InjectlabError, match=cause):
            product.subscribe(package)
    assert product.providers()["name"].to_list() == ["shop"]
