"""How loads become assets, and what staging tables make of them."""

from datetime import date, datetime, timedelta
from itertools import count

import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from polars.testing import assert_frame_equal

import injectlab
from injectlab import InjectlabError
from injectlab.store.records.tables import Table
from injectlab.tables.load import compact, load_log
from tests.flows.products.feed import Feed, data_files, day, days, values


def staged(product, **options):
    product.add_pipeline("p", "orders", **options)
    outcome = product.sync()
    assert outcome.ok, outcome
    return product["stg_orders"].collect()


@pytest.mark.parametrize("given", ["2026-03-02", day(2), datetime(2026, 3, 2, 23, 59)])
def test_a_load_takes_its_date_in_any_usual_form(feed, product, given):
    feed.project.load_table("orders", pl.DataFrame({"id": [9], "day": [2]}), asset_date=given)
    feed.deliver()
    product.sync()
    assert days(product, "available") == [1, 2]


@pytest.mark.parametrize("given", ["03/02/2026", "", 20260302])
def test_a_date_that_is_not_clear_is_refused(feed, given):
    with pytest.raises(InjectlabError, match="is not an asset date|asset_date must be"):
        feed.project.load_table("other", pl.DataFrame({"id": [9]}), asset_date=given)
    assert "other" not in feed.project


def test_a_load_with_no_date_is_for_today(realm, retail):
    product = realm.project("mart", create=True)
    product.subscribe("core")
    assert product.assets().select("entity", "asset_date", "rows", "status").rows() == [
        ("sales", date.today(), 3, "available"),
        ("shops", date.today(), 2, "available"),
    ]


def test_every_load_between_two_syncs_is_an_asset_of_its_version(feed, product):
    feed.deliver(orders=[2, 3])
    feed.deliver(orders=4)
    feed.deliver(orders=5, mode="replace")
    feed.deliver(orders=6, mode="replace")
    assert staged(product)["day"].to_list() == [1, 2, 3, 4, 5, 6]
    assert product.assets("orders")["version"].to_list() == [1, 2, 2, 3, 4, 5]


def test_rows_that_were_replaced_before_any_version_reach_nobody(feed, product):
    feed.load("orders", 2, "replace")
    feed.deliver(orders=3, mode="replace")
    assert staged(product)["day"].to_list() == [1, 3]


def test_staging_copies_nothing_and_is_read_only(realm, feed, product):
    feed.deliver(orders=2)
    staged(product)
    assert data_files(realm, "mart") == []
    assert product.tables().select("name", "origin", "rows").rows() == [
        ("stg_orders", "injected", 2)
    ]
    with pytest.raises(InjectlabError, match="read-only"):
        product.load_table("stg_orders", pl.DataFrame({"id": [1]}))


def test_assets_outlast_the_merging_of_files_and_the_record_stays_small(feed, product):
    with feed.project.transaction():
        for number in range(120, 1, -1):
            feed.load("orders", number)
    feed.deliver()
    table = feed.project._open.state().get(Table, "orders")
    assert len(table.files) < 20 and len(table.ledger.recent) <= load_log.MAX_RECENT
    rows = staged(product, date_column="for")
    assert rows["day"].to_list() == list(range(1, 121))
    assert rows["for"].to_list() == [day(number) for number in range(1, 121)]


def test_an_upsert_is_an_asset_of_the_rows_that_still_have_its_values(realm):
    source, product = realm.project("s", create=True), realm.project("mart", create=True)
    for number, ids in [(1, [1, 2, 3]), (2, [2, 3, 4]), (3, [3])]:
        rows = pl.DataFrame({"id": ids, "day": number})
        source.load_table("orders", rows, "upsert", key="id", asset_date=day(number))
    source.create_package("shop")
    product.subscribe("shop")
    assert product.assets()["rows"].to_list() == [1, 2, 1]
    assert staged(product).rows() == [(1, 1), (2, 2), (4, 2), (3, 3)]


def test_the_same_rows_for_a_new_date_are_a_new_asset_and_version(realm):
    source, product = realm.project("s", create=True), realm.project("mart", create=True)
    for number in (1, 1, 2, 2):
        source.load_table("orders", pl.DataFrame({"id": [1]}), asset_date=day(number))
        package = source.create_package("shop")
    product.subscribe("shop")
    assert package.version == 2
    assert staged(product, date_column="for").rows() == [(1, day(1)), (1, day(2))]


def test_an_empty_delivery_completes_its_date(feed, product):
    nothing = feed.project["stock"].head(0)
    for _ in range(2):
        feed.project.load_table("stock", nothing, "append", asset_date=day(2))
    feed.deliver(orders=2)
    product.add_pipeline("p", ["orders", "stock"])
    product.sync()
    assert days(product, "imported") == days(product, "imported", "stock") == [1, 2]


@pytest.mark.parametrize("dated", [True, False])
def test_a_provider_that_runs_its_notebook_again_delivers_only_what_is_new(
    realm, monkeypatch, dated
):
    source, product = realm.project("s", create=True), realm.project("mart", create=True)

    def notebook(last):
        for number in range(1, last + 1):
            rows, mode = pl.DataFrame({"day": [number]}), "append" if number > 1 else "replace"
            source.load_table("orders", rows, mode, asset_date=day(number) if dated else None)
        return source.create_package("shop").version

    class Tomorrow(date):
        today = staticmethod(lambda: date.today() + timedelta(1))

    notebook(2)
    product.subscribe("shop")
    staged(product, target="all")
    monkeypatch.setattr(load_log, "date", Tomorrow if not dated else date)
    assert notebook(2) == 1
    assert notebook(3) == 2
    product.sync()
    assert values(product, "all") == [1, 2, 3]


def test_the_same_rows_appended_twice_are_two_assets_but_a_batch_is_one(feed, product):
    rows = pl.DataFrame({"id": [7], "day": [2]})
    for batch in (None, None, "b", "b"):
        feed.project.load_table("orders", rows, "append", batch=batch, asset_date=day(2))
    feed.deliver()
    assert staged(product)["day"].to_list() == values(feed.project, "orders") == [1, 2, 2, 2]


def test_going_back_to_earlier_rows_is_news(realm):
    source, product = realm.project("s", create=True), realm.project("mart", create=True)
    for number in (1, 2, 1):
        source.load_table("orders", pl.DataFrame({"day": [number]}))
        source.create_package("shop")
        product.subscribe("shop")
        staged(product, target="now", mode="replace")
        assert values(product, "now") == [number]


def test_assets_with_other_columns_are_staged_under_the_newest_names(feed, product):
    feed.project.rename_column("orders", "id", "*")
    feed.project.derive("orders", twice='"day" * 2')
    rows = pl.DataFrame({"*": [2.5], "day": [2], "^row$": ["x"]})
    feed.project.load_table("orders", rows, asset_date=day(2))
    feed.deliver()
    expected = {"*": [1.0, 2.5], "day": [1, 2], "^row$": [None, "x"], "twice": [None, 4]}
    assert_frame_equal(staged(product), pl.DataFrame(expected))


def test_types_are_never_widened_at_the_cost_of_a_value(feed, product):
    feed.project.load_table("orders", pl.DataFrame({"id": ["a"], "day": [2]}), asset_date=day(2))
    feed.deliver()
    product.add_pipeline("p", "orders")
    assert 'cannot be staged together: column "id"' in str(product.sync())
    product.add_pipeline("p", "orders", behavior="first_new_date")
    assert product.sync().ok and product.sync().ok
    assert values(product, "stg_orders", "id") == ["a"]


def test_a_staging_table_takes_derived_columns_and_can_be_packaged(realm, feed, product):
    staged(product)
    product.derive("stg_orders", twice="day * 2")
    feed.deliver(orders=2, mode="replace")
    feed.deliver(orders=3, mode="replace")
    product.sync()
    package = product.create_package("onward")
    reader = realm.project("reader", create=True)
    reader.inject("onward")
    assert values(reader, "stg_orders", "twice") == [4, 6]
    assert package.composition == "compound" and realm.verify_package("onward", deep=True).ok


def test_injecting_the_provider_as_well_leaves_staging_alone(feed, product):
    product.inject("shop")
    staged(product)
    feed.deliver(orders=2)
    product.refresh()
    assert (values(product, "orders"), values(product, "stg_orders")) == ([1, 2], [1])
    product.detach_package("shop")
    assert list(product) == ["stg_orders"]
    product.detach_table("stg_orders")
    assert list(product) == []


steps = st.one_of(
    st.tuples(st.sampled_from(["append", "replace"]), st.integers(1, 4), st.just(())),
    st.tuples(st.just("upsert"), st.integers(1, 4), st.sets(st.integers(0, 3), max_size=3)),
    st.sampled_from(["publish", "sync"]),
)


@settings(max_examples=8)
@given(st.lists(steps, min_size=6, max_size=14))
def test_every_published_row_is_imported_once_under_its_date(tmp_path_factory, script):
    realm = injectlab.Realm(tmp_path_factory.mktemp("realm"))
    source, product = realm.project("s", create=True), realm.project("mart", create=True)
    serial, published = count(), set()

    def load(mode, number, updated):
        held = values(source, "orders", "id") if updated else []
        ids = [held[at] for at in updated if at < len(held)] + [next(serial), next(serial)]
        rows = pl.DataFrame({"id": ids, "value": [next(serial) for _ in ids], "day": day(number)})
        source.load_table("orders", rows, mode, key="id", asset_date=day(number))

    def publish():
        published.update(source.create_package("shop")["orders"].collect().rows())

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(load_log, "MAX_RECENT", 3)
        patch.setattr(load_log, "MIN_RECENT", 2)
        patch.setattr(compact, "MAX_SMALL_FILES", 2)
        load("replace", 1, ())
        publish()
        product.subscribe("shop")
        product.add_pipeline("p", "orders", sql="FROM stg_orders", date_column="for", mode="append")
        product.add_pipeline("plain", "orders", sql="FROM stg_orders", mode="append")
        for step in [*script, "publish", "sync"]:
            if step == "sync":
                assert product.sync().ok
            else:
                publish() if step == "publish" else load(*step)
    found = product["p"].collect()
    assert sorted(found.drop("for").rows()) == sorted(published)
    assert found["for"].equals(found["day"])
    assert_frame_equal(product["plain"].collect(), found.drop("for"))
    assert product.assets(pipeline="p")["rows"].sum() == len(published)


def test_two_providers_may_have_tables_of_one_name(realm, product):
    Feed(realm, "web").deliver(orders=5)
    product.subscribe("web")
    product.add_pipeline("p", {"orders": "optional", "web.orders": "optional"})
    product.sync()
    assert (values(product, "stg_orders"), values(product, "stg_web_orders")) == ([1], [5])


def test_upserted_and_staged_tables_travel_in_a_package_file(feed, product, tmp_path):
    rows = pl.DataFrame({"id": [1], "day": [2]})
    feed.project.load_table("orders", rows, "upsert", key="id", asset_date=day(2))
    feed.deliver()
    expected = staged(product)
    product.inject("shop")
    product.create_package("onward", path=tmp_path / "onward.zip", with_data=True)
    elsewhere = injectlab.Realm(tmp_path / "elsewhere").project("reader", create=True)
    elsewhere.inject("onward", path=tmp_path / "onward.zip")
    assert_frame_equal(elsewhere["stg_orders"].collect(), expected)
    assert values(elsewhere, "orders") == [2]


def test_a_mapped_provider_is_staged_with_its_added_columns(feed, product):
    feed.project.derive("orders", total="sum(day) OVER ()")
    feed.load("orders", 2)
    feed.project.create_package("shop", memory_map=True)
    assert staged(product).select("day", "total").rows() == [(1, 3), (2, 3)]


@pytest.mark.parametrize("kind", [pl.Int64, pl.Float64, pl.Decimal(20, 2)])
def test_the_same_values_loaded_again_are_no_asset(feed, product, kind):
    feed.deliver(orders=2)
    staged(product, target="all")
    feed.project.load_table("orders", feed.project["orders"].cast({"id": kind}))
    feed.deliver(orders=3)
    assert product.sync().ok
    assert values(product, "all") == days(product, "imported") == [1, 2, 3]


@pytest.mark.parametrize(
    ("last", "number", "assets"), [(1.0, 2, 1), (1.0, 3, 2), (1.5, 2, 2), (None, 2, 2)]
)
def test_a_retyped_table_is_news_if_a_value_or_its_date_is(realm, last, number, assets):
    source, product = realm.project("s", create=True), realm.project("mart", create=True)
    for ids, when in [([1] * 201, 2), *[([1.0] * 200 + [last], number)] * 2]:
        source.load_table(
            "orders", pl.DataFrame({"*": ids, "n": [[1]] * 201}), asset_date=day(when)
        )
        source.create_package("shop")
    product.subscribe("shop")
    assert product.assets().height == assets


def test_an_incremental_transfer_that_widens_a_column_delivers_only_its_news(realm, tmp_path):
    source, product = realm.project("s", create=True), realm.project("mart", create=True)
    (tmp_path / "erp").mkdir()
    (tmp_path / "erp/orders.csv").write_text("day,amount\n1,5\n")
    source.add_source("erp", tmp_path / "erp")
    source.synchronize("erp").include("*").commit()
    for rows in ["1,5\n", "1,5\n2,2.5\n"]:
        (tmp_path / "erp/orders.csv").write_text(f"day,amount\n{rows}")
        assert source.transfer("erp", by="day").ok
        source.create_package("shop")
        product.subscribe("shop")
        staged(product, sql="SELECT day, amount::double AS amount FROM stg_orders")
    assert product["p"].collect().rows() == [(1, 5.0), (2, 2.5)]


@pytest.mark.parametrize("behavior", ["last_new_date", "all_new_dates"])
def test_a_run_that_replaces_takes_only_the_last_replacement_of_a_date(feed, product, behavior):
    feed.deliver(orders=1, mode="replace")
    feed.deliver(orders=1)
    staged(product, target="now", mode="replace", behavior=behavior)
    assert values(product, "now", "id") == values(feed.project, "orders", "id") == [3, 4]


def test_whole_versions_of_a_table_that_evolved_are_staged_together(feed, product):
    for number in (2, 3):
        feed.load("orders", number, "replace")
        rows = pl.DataFrame({"id": [9], "day": [number], "note": ["new"]})
        feed.project.load_table("orders", rows, "append", asset_date=day(number))
        feed.deliver()
    assert staged(product)["note"].to_list() == [None, None, "new", None, "new"]
