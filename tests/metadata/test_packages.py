import polars as pl
import pytest
from polars.testing import assert_frame_equal

from injectlab.errors import InputError, RefusedError
from tests.metadata.changes import flagged, orders


@pytest.fixture
def source(realm):
    project = realm.project("source", create=True)
    project.load_table("orders", orders(), key="id")
    project.load_table("cities", pl.DataFrame({"city": ["Oslo", "Lima"], "sea": [True, True]}))
    project.create_package("shop")
    return project


@pytest.fixture
def consumer(realm, source):
    project = realm.project("consumer", create=True)
    project.inject("shop")
    project.derive("orders", double="amount * 2")
    return project


def publish(source, frame):
    source.load_table("orders", frame)
    source.create_package("shop")


def doubled(frame):
    return frame.with_columns(double=pl.col("amount") * 2)


def test_known_renames_need_no_decision_and_the_consumer_keeps_its_names(source, consumer):
    source.rename_column("orders", "amount", "x")
    source.rename_table("orders", "sales")
    source.load_table("sales", orders(900).rename({"amount": "x"}))
    source.create_package("shop")
    assert flagged(consumer.synchronize("shop")) == {
        ("orders", None): ["sales", "renamed", "fixed"],
        ("orders", "amount"): ["x", "renamed", "fixed"],
    }
    assert "keeps its name here" in str(consumer.refresh())
    assert_frame_equal(consumer["orders"].collect(), doubled(orders(900)))
    consumer.inject("shop@1")
    assert_frame_equal(consumer["orders"].collect(), doubled(orders()))


def test_a_guessed_rename_stops_a_refresh_until_it_is_reviewed(source, consumer):
    publish(source, orders(rows=130).rename({"amount": "total"}))
    with pytest.raises(
        RefusedError, match='column "amount" of "orders" to "total" .*the same values'
    ):
        consumer.refresh()
    with pytest.raises(RefusedError, match="moves whole"):
        consumer.synchronize("shop").commit()
    assert_frame_equal(consumer["orders"].collect(), doubled(orders()))
    consumer.synchronize("shop").accept("*").commit()
    assert_frame_equal(consumer["orders"].collect(), doubled(orders(rows=130)))
    publish(source, orders(500).rename({"amount": "total"}))
    consumer.refresh()
    assert_frame_equal(consumer["orders"].collect(), doubled(orders(500)))
    consumer.inject("shop@1")
    assert_frame_equal(consumer["orders"].collect(), doubled(orders()))


@pytest.mark.parametrize("is_known", [True, False])
def test_joins_and_reports_of_both_sides_go_on_working(source, consumer, is_known):
    def define(project, prefix, city):
        project.add_join("orders", "cities", on={city: "city"}, name=f"{prefix}join")
        project.add_report(f"{prefix}sum", f"SELECT {city} AS c, amount FROM orders WHERE id < 9")

    def results():
        found = [consumer.report(name).collect() for name in ("sum", "own_sum")]
        return [frame.rows() for frame in found], sorted(consumer.joins()["name"])

    define(source, "", "billed_to")
    source.create_package("shop")
    consumer.refresh()
    define(consumer, "own_", "billed_to")
    before = results()
    if is_known:
        source.rename_column("orders", "billed_to", "town")
        source.rename_table("cities", "towns")
    else:
        source.load_table("orders", orders().rename({"billed_to": "town"}))
        define(source, "", "town")
    said = str(source.create_package("shop").news)
    assert ('perhaps renamed "town"' in said) is not is_known
    consumer.commit_metadata("shop", accept="*")
    assert results() == before


def test_a_switch_to_a_side_with_other_names_waits_for_a_review(realm, source, notices):
    other = realm.project("other", create=True)
    other.load_table("orders", orders(rows=130).rename({"amount": "total"}))
    other.create_package("next")
    realm.switch("live", to="shop")
    realm.project("reader", create=True).inject("live", tables="orders", follow=True)
    realm.switch("live", to="next")
    assert_frame_equal(realm.project("reader")["orders"].collect(), orders())
    realm.project("reader").commit_metadata("live", accept="*")
    assert_frame_equal(realm.project("reader")["orders"].collect(), orders(rows=130))
    realm.switch("live", to="shop")
    assert_frame_equal(realm.project("reader")["orders"].collect(), orders())


def test_checks_follow_renames(source):
    source.add_check("orders", condition="amount > 0")
    source.add_check("orders", not_null="amount")
    source.rename_column("orders", "amount", "net")
    source.rename_table("orders", "sales")
    assert source.create_package("shop").version == 2
    source.load_table("sales", orders().rename({"amount": "net"}).with_columns(net=None))
    with pytest.raises(RefusedError, match="have a null in net"):
        source.create_package("shop")


def test_force_takes_the_new_names(source, consumer):
    publish(source, orders().rename({"email": "mail"}))
    consumer.refresh(force=True)
    assert_frame_equal(consumer["orders"].collect(), doubled(orders().rename({"email": "mail"})))


def test_a_review_can_adopt_the_new_name_in_formulas_too(source, consumer):
    publish(source, orders().rename({"amount": "total"}))
    consumer.synchronize("shop").accept("*").rename("orders.amount", to="total").commit()
    publish(source, orders(7).rename({"amount": "total"}))
    consumer.refresh()
    assert_frame_equal(consumer["orders"].collect(), doubled(orders(7)).rename({"amount": "total"}))


def test_swapped_names_stop_a_follower(realm, source, consumer, notices):
    consumer.inject("shop", follow=True)
    publish(source, orders().rename({"billed_to": "shipped_to", "shipped_to": "billed_to"}))
    assert_frame_equal(realm.project("consumer")["orders"].collect(), doubled(orders()))
    assert any("seems to have renamed" in notice for notice in notices)


def test_a_refresh_reports_what_it_was_asked_to_take(source, consumer):
    publish(source, orders().drop("status").with_columns(pl.col("amount") * 100))
    said = str(consumer.refresh())
    assert 'gone: "status"' in said
    assert "may stand for other data" in said


def test_a_notebook_that_loads_and_renames_on_every_run_never_crosses_columns(source, consumer):
    for start in (100, 200, 300):
        source.load_table("orders", orders(start))
        source.rename_column("orders", "billed_to", "former")
        source.rename_column("orders", "shipped_to", "billed_to")
        source.create_package("shop")
        consumer.refresh()
        assert_frame_equal(consumer["orders"].collect(), doubled(orders(start)))


def test_own_names_pass_through_a_compound_package(realm, source, consumer):
    consumer.rename_column("orders", "amount", "net")
    consumer.create_package("refined")
    last = realm.project("last", create=True)
    last.inject("refined")
    publish(source, orders(40))
    consumer.refresh()
    consumer.create_package("refined")
    last.refresh()
    assert_frame_equal(last["orders"].collect(), doubled(orders(40)).rename({"amount": "net"}))


def test_a_table_injected_twice_follows_twice(source, consumer):
    consumer.inject("shop", tables="orders", prefix="old_")
    source.rename_column("orders", "amount", "x")
    source.create_package("shop")
    consumer.refresh()
    assert_frame_equal(consumer["old_orders"].collect(), orders())


def test_a_review_injects_and_detaches_whole_tables(source, consumer):
    stale, review = consumer.synchronize("shop"), consumer.synchronize("shop")
    with pytest.raises(RefusedError, match="injected whole"):
        review.exclude("orders", "email")
    review.exclude("cities").commit()
    assert list(consumer) == ["orders"]
    with pytest.raises(RefusedError, match="has changed since this review"):
        stale.commit()
    consumer.commit_metadata("shop", include="cities")
    assert consumer.preview("shop", "cities").equals(consumer["cities"].collect())


def test_a_review_lists_the_move_and_leaves_out_what_is_unticked(source, consumer):
    source.load_table("extra", orders(rows=3))
    source.load_table("orders", orders(rows=130))
    source.create_package("shop", tables="*")
    review = consumer.synchronize("shop").exclude("cities").include("extra")
    review.rename("orders.amount", to="net")
    assert review.selections.rows() == [
        (None, None, "move from shop@1 to shop@2", True),
        ("cities", None, "detach from this project", True),
        ("orders", None, "120 → 130 rows", True),
        ("orders", "net", 'rename from "amount"', True),
        ("extra", None, "inject, with 3 rows", True),
    ]
    review.tick(["cities", "extra", "orders.net"], ticked=False).commit()
    assert set(consumer) == {"orders", "cities"}
    assert_frame_equal(consumer["orders"].collect(), doubled(orders(rows=130)))


def test_a_rename_rewrites_formulas_and_no_file(source, tmp_path):
    source.derive("orders", label="status || ' amount ' || amount -- amount")
    before, files = source["orders"].collect(), set(tmp_path.rglob("*.parquet"))
    for old, new in [("amount", "*"), ("*", 'a "b"'), ("amount", "*"), ("id", "^a$")]:
        source.rename_column("orders", old, new)
    assert set(tmp_path.rglob("*.parquet")) == files
    names = {"amount": 'a "b"', "id": "^a$"}
    source.load_table("orders", orders().rename(names).reverse())
    assert_frame_equal(source["orders"].collect(), before.rename(names).reverse())


def test_a_rename_to_a_taken_name_is_refused(source):
    with pytest.raises(InputError, match="cannot be called"):
        source.rename_column("orders", "amount", "id")
    with pytest.raises(RefusedError, match="already has"):
        source.rename_table("orders", "cities")
    assert list(source) == ["orders", "cities"]


def test_a_table_that_a_pipeline_fills_is_not_renamed(realm, source):
    product = realm.project("product", create=True)
    product.subscribe("shop")
    product.add_pipeline("copy", "orders", sql={"facts": "SELECT * FROM stg_orders"})
    product.sync()
    for table in ("facts", "stg_orders"):
        with pytest.raises(RefusedError, match="filled by a pipeline"):
            product.rename_table(table, "other")


@pytest.mark.parametrize("tables", [None, ["orders", "cities"]])
def test_a_table_that_a_version_lacked_comes_back_unless_it_was_detached(realm, source, tables):
    reader = realm.project("reader", create=True)
    reader.inject("shop", tables=tables)

    def after_a_gap():
        for offered in ("orders", "*"):
            source.create_package("shop", tables=offered)
            reader.refresh()
        return list(reader)

    assert after_a_gap() == ["orders", "cities"]
    reader.detach_table("cities")
    assert after_a_gap() == ["orders"]


def test_a_consumers_renames_can_be_run_again(consumer):
    for _ in range(2):
        consumer.inject("shop")
        consumer.rename_column("orders", "amount", "x")
        consumer.rename_column("orders", "x", "net")
        consumer.rename_table("orders", "mine")
        assert_frame_equal(consumer["mine"].collect(), doubled(orders()).rename({"amount": "net"}))


def test_a_sources_load_and_rename_can_be_run_again_but_overwrite_nothing(project):
    for _ in range(2):
        project.load_table("raw", orders())
        project.rename_column("raw", "amount", "net")
        project.rename_table("raw", "clean")
        assert (project.create_package("p").version, list(project)) == (1, ["clean"])
    project.load_table("raw", orders(5))
    with pytest.raises(RefusedError, match="already has"):
        project.rename_table("raw", "clean")


def test_a_struct_is_renamed_in_a_formula_and_its_fields_are_not(project):
    def rows(point, x):
        return pl.DataFrame({point: [{"x": 1}], x: [10]})

    project.load_table("t", rows("s", "x"))
    project.derive("t", total="s.x + x")
    project.rename_column("t", "x", "y")
    project.rename_column("t", "s", "point")
    project.load_table("t", pl.concat([rows("point", "y")] * 2))
    assert project["t"].collect()["total"].to_list() == [11, 11]


def test_diff_pairs_columns_and_tables_once_each_and_never_crosses_them(realm, project):
    for key in (1, 2):
        project.load_table("t", pl.DataFrame({"k": [0, key], "a": [1, 2], "b": [30, 40]}), key="k")
        project.rename_column("t", "b", "c")
        project.rename_column("t", "a", "b")
        project.create_package("p")
    assert realm.diff("p@1", "p@2")["change"].to_list() == ["rows added", "rows removed"]

    project.load_table("u", orders())
    project.create_package("p", tables="*")
    project.drop_table("t")
    project.rename_table("u", "t")
    project.create_package("p")
    assert realm.diff("p@3", "p@4")["change"].to_list() == ["table removed", "table renamed"]


@pytest.mark.parametrize("names", [(3,), (None,), ("orders", [1])])
def test_a_decision_takes_only_names(consumer, names):
    with pytest.raises(InputError, match="is no name"):
        consumer.synchronize("shop").include(*names)
