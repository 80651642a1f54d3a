"""A derived table follows its inputs by every route, or the change is refused."""

import polars as pl
import pytest

from injectlab.errors import InputError, NotFoundError, RefusedError

START = [("eu", 101), ("us", 10)]
MORE = pl.DataFrame({"id": [4], "region": ["us"], "qty": [5]})


def rows(project, name="totals"):
    return project[name].collect().rows()


def origin(project, name):
    return project.tables().filter(name=name)["origin"].item()


@pytest.fixture
def buyer(realm, shop):
    """A project with `sold` derived from the injected `orders`."""
    shop.create_package("feed", ["orders"])
    project = realm.project("buyer", create=True)
    project.inject("feed")
    project.derive_table("sold", "SELECT sum(qty) AS qty FROM orders")
    return project


@pytest.mark.parametrize(
    ("change", "expected"),
    [
        (lambda p: p.load_table("orders", MORE), [("us", 5)]),
        (lambda p: p.load_table("orders", MORE, "append"), [("eu", 101), ("us", 15)]),
        (
            lambda p: p.load_table("orders", MORE.with_columns(id=2), "upsert"),
            [("eu", 101), ("us", 5)],
        ),
        (
            lambda p: p.load_table("orders", MORE, replace_where="region = 'us'"),
            [("eu", 101), ("us", 5)],
        ),
        (lambda p: p.delete_rows("orders", "id = 3"), [("eu", 1), ("us", 10)]),
        (lambda p: p.update_rows("orders", "id = 1", qty="2"), [("eu", 102), ("us", 10)]),
    ],
)
def test_a_change_and_its_undo_reach_every_level_in_one_commit(shop, change, expected):
    shop.derive_table("all", "SELECT sum(qty) FROM totals")
    before = shop._open.head().revision
    assert 'Updated derived table "all": 1 row.' in change(shop).notes
    assert shop._open.head().revision == before + 1
    assert rows(shop) == expected
    assert rows(shop, "all") == [(sum(qty for _, qty in expected),)]
    shop.undo("orders")
    assert (rows(shop), rows(shop, "all")) == (START, [(111,)])


def test_refresh_rollback_and_follow(realm, shop, buyer, notices):
    shop.load_table("orders", MORE, "append")
    shop.create_package("feed")
    assert 'Would update derived table "sold": 1 row.' in buyer.refresh(dry_run=True).notes
    assert rows(buyer, "sold") == [(111,)]
    buyer.refresh()
    assert rows(buyer, "sold") == [(116,)]
    buyer.inject("feed@1")
    assert rows(buyer, "sold") == [(111,)]
    buyer.inject("feed", follow=True)
    assert rows(realm.project("buyer"), "sold") == [(116,)]
    assert 'Updated derived table "sold"' in notices[-1]


def test_a_switch(realm, shop):
    green = realm.project("green", create=True)
    green.load_table("orders", MORE)
    realm.switch("live", shop.create_package("blue", ["orders"]))
    reader = realm.project("reader", create=True)
    reader.inject("live", follow=True)
    reader.derive_table("sold", "SELECT sum(qty) FROM orders")
    realm.switch("live", green.create_package("green"))
    assert rows(realm.project("reader"), "sold") == [(5,)]


def test_a_linked_input(shop, tmp_path):
    MORE.write_parquet(path := tmp_path / "more.parquet")
    shop.link_table("more", path)
    shop.derive_table("n", "SELECT count(*) FROM more")
    pl.concat([MORE, MORE]).write_parquet(path)
    shop.refresh()
    assert rows(shop, "n") == [(2,)]


@pytest.mark.parametrize("wait", [False, True])
def test_a_pipeline_reads_and_feeds_derived_tables(realm, shop, wait):
    shop.create_package("feed", ["orders"])
    product = realm.project("product", create=True)
    product.subscribe("feed")
    product.add_pipeline("copy", "orders", sql={"kept": "FROM stg_orders"})
    product.sync()
    product.derive_table("staged", "SELECT sum(qty) AS qty FROM stg_orders", wait=wait)
    product.derive_table("sold", "SELECT sum(qty) FROM kept")
    product.add_pipeline("copy", "orders", sql={"kept": "FROM stg_orders", "seen": "FROM staged"})
    shop.load_table("orders", MORE, "append")
    shop.create_package("feed")
    product.sync()
    assert (rows(product, "sold"), rows(product, "seen")[-1]) == ([(116,)], (116,))
    product.unsubscribe("feed")
    assert (origin(product, "staged"), rows(product, "staged")) == ("local", [(116,)])


def test_derived_columns_on_both_sides(shop):
    shop.derive("orders", worth="qty * 2")
    shop.derive_table("eu", "SELECT * FROM orders WHERE region = 'eu'", key="id")
    shop.derive("eu", share="worth / sum(worth) OVER ()")
    shop.add_columns("eu", pl.DataFrame({"id": [3], "note": ["big"]}), on="id")
    shop.derive("orders", worth="qty * 0 + 1", flag="qty > 1")
    assert rows(shop, "eu") == [
        (1, "eu", 1, 1, False, 0.5, None),
        (3, "eu", 100, 1, True, 0.5, "big"),
    ]
    with pytest.raises(RefusedError, match=r'Derived table "eu" cannot be computed.*"worth"'):
        shop.drop_columns("orders", "worth")


def test_a_transaction_reads_and_publishes_the_new_result(realm, shop):
    with shop.transaction():
        shop.load_table("orders", MORE)
        assert rows(shop) == [("us", 5)]
        shop.create_package("figures", ["totals"])
    assert rows(realm.package("figures")) == [("us", 5)]
    assert realm.package("figures").status == "online"


def test_a_retried_transaction_computes_from_the_rival_change(realm, shop):
    with shop.transaction():
        shop.load_table("orders", MORE, "append")
        realm.project("shop").delete_rows("orders", "id = 3")
    assert rows(shop) == [("eu", 1), ("us", 15)]


def test_a_dry_run_reports_it(shop):
    notes = shop.delete_rows("orders", "region = 'us'", dry_run=True).notes
    assert (notes, rows(shop)) == (['Would update derived table "totals": 2 → 1 row.'], START)
    shop.derive_table("slow", "SELECT count(*) AS n FROM orders", wait=True)
    with shop.transaction():
        notes = shop.delete_rows("orders", "id = 1", dry_run=True).notes
        assert 'Derived table "slow" would become stale.' in notes
        assert (
            'Updated derived table "totals": 2 rows.' in shop.delete_rows("orders", "id = 1").notes
        )


def test_a_column_of_the_query_is_changed_by_changing_the_query(shop):
    with pytest.raises(RefusedError, match="change the query with %derive_table"):
        shop.drop_columns("totals", "qty")


@pytest.mark.parametrize(
    ("sql", "key", "cause"),
    [
        ("SELECT qty FROM orders", "qty", "duplicate"),
        ("SELECT qty * 92233720368547758 FROM orders", None, "overflow"),
    ],
)
def test_if_it_cannot_be_computed_nothing_moves(shop, sql, key, cause):
    shop.derive_table("fragile", sql, key=key)
    more = pl.DataFrame({"id": [4, 5], "region": "eu", "qty": [1, 1000]})
    with pytest.raises(RefusedError, match=f'"fragile".*{cause}.*Nothing was changed'):
        shop.load_table("orders", more, "append")
    assert (len(rows(shop, "orders")), rows(shop)) == (3, START)


def test_its_inputs_count_in_the_breakage_check(shop, buyer):
    shop.drop_table("totals")
    shop.load_table("orders", pl.DataFrame({"id": [1]}))
    notes = shop.create_package("feed").news.notes
    assert any('derived table "sold" (column "qty" of "orders" is gone)' in n for n in notes)
    for force in (False, True):
        with pytest.raises(RefusedError, match='erived table "sold"'):
            buyer.refresh(force=force)
    assert buyer.deps()["version"].item() == 1


@pytest.mark.parametrize(
    "change",
    [
        lambda p: p.load_table("totals", MORE),
        lambda p: p.load_table("totals", MORE, "append"),
        lambda p: p.delete_rows("totals", "true"),
        lambda p: p.update_rows("totals", "true", qty="0"),
        lambda p: p.restore_table("totals", "figures@1"),
    ],
)
def test_its_rows_cannot_be_changed_directly(shop, change):
    shop.create_package("figures")
    with pytest.raises(RefusedError, match=r'derived from "orders".*%derive_table'):
        change(shop)


@pytest.mark.parametrize(
    ("name", "sql", "error", "text"),
    [
        ("totals", "SELECT * FROM totals", RefusedError, "built on itself"),
        ("totals", "SELECT * FROM above", RefusedError, "totals → above → totals|above → totals"),
        ("orders", "SELECT 1", RefusedError, "rows of its own"),
        ("x", "SELECT * FROM ordres", NotFoundError, 'Did you mean "orders"'),
        ("x", "SELECT nope FROM orders", InputError, "nope"),
        ("x", "SELECT random() FROM orders", InputError, "inputs alone"),
        ("x", "SELECT id, current_date FROM orders", InputError, "inputs alone"),
        ("x", "SELECT * FROM orders WHERE id = :id", InputError, "no parameters"),
        ("x", "SELECT * FROM read_csv('x.csv')", InputError, "cannot read or write files"),
        ("x", "SELECT * FROM big", RefusedError, "WHERE qty > 5"),
        ("big", "SELECT 1", RefusedError, "There is a dataset"),
    ],
)
def test_bad_definitions(shop, name, sql, error, text):
    shop.derive_table("above", "SELECT * FROM totals")
    shop.add_dataset("big", "orders", "qty > 5")
    with pytest.raises(error, match=text):
        shop.derive_table(name, sql)
    assert (list(shop), rows(shop)) == (["orders", "totals", "above"], START)


def test_the_key_stays_until_another_is_given(shop):
    shop.derive_table("d", "SELECT * FROM orders", key="id")
    with pytest.raises(InputError, match=r'lacks column "id".*another key'):
        shop.derive_table("d", "SELECT region, qty FROM orders")
    with pytest.raises(InputError, match="not a unique key"):
        shop.derive_table("d", "SELECT region, qty FROM orders", key="region")
    shop.derive_table("d", "SELECT region, qty FROM orders", key="qty")
    assert shop.tables().filter(name="d")["key"].to_list() == [["qty"]]


def test_a_with_clause_may_take_the_name_of_its_input(shop):
    sql = "WITH orders AS (SELECT * FROM orders WHERE id > 2), b AS (FROM orders) SELECT id FROM b"
    shop.derive_table("late", sql)
    shop.load_table("orders", MORE, "append")
    assert rows(shop, "late") == [(3,), (4,)]


@pytest.mark.parametrize(
    "sql",
    [
        "SELECT t.worth FROM orders t WHERE id IN (SELECT t.qty - 7 FROM totals t)",
        "SELECT COLUMNS('^wor.*$') FROM orders WHERE id = 3",
        "SELECT * EXCLUDE (id, region, qty) FROM orders WHERE id = 3",
    ],
)
def test_it_follows_a_derived_column_however_the_query_reaches_it(shop, sql):
    shop.derive("orders", worth="qty * 2")
    shop.derive_table("d", sql)
    shop.derive("orders", worth="qty * 3")
    assert rows(shop, "d") == [(300,)]


def test_a_copy_of_a_query_points_to_it_and_can_become_one(shop):
    sql = "SELECT count(*) AS n FROM orders"
    assert "%derive_table" in shop.load_table("n", shop.query(sql)).notes[0]
    shop.create_package("figures", ["n"])
    shop.derive_table("n", sql, force=True)
    assert shop.create_package("figures").version == 1
    shop.load_table("orders", MORE, "append")
    assert rows(shop, "n") == [(4,)]


def test_renames_carry_through(realm, shop):
    shop.derive_table("eu", "SELECT * FROM orders o WHERE o.region = 'eu'", key="id")
    shop.create_package("figures", ["eu", "totals"])
    for old, new in [("id", "x"), ("qty", "id"), ("x", "qty")]:
        shop.rename_column("orders", old, new)
    shop.rename_table("orders", "sales")
    assert realm.package("figures").status == "online"
    for old, new in [("id", "x"), ("qty", "id"), ("x", "qty")]:
        shop.rename_column("eu", old, new)
    shop.rename_table("eu", "europe")
    shop.update_rows("sales", "qty = 1", id="7")
    assert rows(shop) == [("eu", 107), ("us", 10)]
    assert shop["europe"].select("qty", "id").collect().rows() == [(1, 7), (3, 100)]


def test_a_new_column_with_a_renamed_ones_name_is_another_column(shop):
    shop.rename_column("orders", "qty", "units")
    shop.derive("orders", qty="0")
    shop.delete_rows("orders", "id = 1")
    assert rows(shop) == [("eu", 100), ("us", 10)]


def test_one_that_waits_is_stale_everywhere_and_is_not_published(realm, shop, notices):
    sql = shop.tables().filter(name="totals")["source"].item()
    shop.derive_table("totals", sql, wait=True)
    shop.derive_table("all", "SELECT sum(qty) FROM totals")
    shop.create_package("figures", ["all"])
    assert "%refresh totals" in shop.load_table("orders", MORE).notes[0]
    assert [origin(shop, name) for name in ("totals", "all")] == ["derived (stale)"] * 2
    for shown in (shop["all"], shop["all"].head()):
        assert "stale" in shown._repr_mimebundle_()["text/plain"]
    for read in (
        lambda: rows(shop),
        lambda: shop.query("FROM totals"),
        lambda: shop.files("totals"),
    ):
        notices.clear()
        read()
        assert notices == ['Derived table "totals" is stale. %refresh totals brings it up to date.']
    assert realm.package("figures").status == "outdated"
    with pytest.raises(RefusedError, match='"all" is stale'):
        shop.create_package("figures")
    assert "stale" in shop.refresh().notes[0]

    shop.undo("orders")
    assert (origin(shop, "all"), realm.package("figures").status) == ("derived", "online")
    shop.undo("orders")
    shop.refresh("all")
    assert (rows(shop, "all"), shop.create_package("figures").version) == ([(5,)], 2)


@pytest.mark.parametrize("how", ["table", "package", "deleted"])
def test_it_stays_as_a_local_table(realm, shop, buyer, how):
    buyer.derive("orders", twice="qty * 2")
    buyer.derive_table("above", "SELECT qty + 1 FROM sold")
    if how == "deleted":
        shop.drop_table("orders", force=True)
        assert (origin(shop, "totals"), rows(shop)) == ("local", START)
    elif how == "table":
        assert not buyer.detach_table("orders", dry_run=True).harmless
        buyer.detach_table("orders")
    else:
        buyer.detach_package("feed")
    assert (origin(buyer, "sold"), rows(buyer, "sold")) == ("local", [(111,)])
    buyer.update_rows("sold", "true", qty="1")
    assert rows(buyer, "above") == [(2,)]


def test_detaching_a_stale_one_says_what_it_lacks(shop):
    shop.derive_table("n", "SELECT count(*) FROM orders", wait=True)
    shop.load_table("orders", MORE)
    assert "was stale" in str(shop.detach_table("n"))


@pytest.mark.parametrize(
    "build",
    [
        lambda p: p.derive("copy", label="upper(area)"),
        lambda p: p.derive_table("copy", "SELECT * FROM orders", key=["id", "area"]),
        lambda p: p.derive_table("areas", "SELECT area FROM again"),
    ],
)
def test_the_breakage_check_sees_through_a_star(shop, buyer, notices, build):
    buyer.derive_table("copy", "SELECT * FROM orders")
    buyer.rename_column("copy", "region", "area")
    buyer.derive_table("again", "SELECT * FROM copy")
    shop.drop_table("totals")
    shop.load_table("orders", MORE.drop("region"))
    shop.create_package("feed", dry_run=True)
    assert not any("would break" in text for text in notices)
    build(buyer)
    shop.create_package("feed")
    assert 'derived table "copy" (column "region"' in notices[-1]
    with pytest.raises(RefusedError, match=r"would break derived table.*%detach_table"):
        buyer.refresh()


def test_dropping_an_input_needs_force(shop):
    with pytest.raises(RefusedError, match='derived table "totals"'):
        shop.drop_table("orders")
    shop.detach_table("totals")
    shop.drop_table("orders")
    assert rows(shop) == START


def test_undo_brings_back_a_query(shop):
    shop.derive_table("totals", "SELECT count(*) FROM orders")
    shop.undo("totals")
    shop.drop_table("totals")
    shop.load_table("orders", MORE)
    shop.undo("totals")
    assert rows(shop) == [("us", 5)]
    shop.load_table("orders", MORE.with_columns(qty=6))
    with pytest.raises(RefusedError, match='Undo it in "orders"'):
        shop.undo("totals")


def test_checks_and_descriptions(realm, shop):
    shop.describe_table("totals", "Units by region.")
    shop.add_check("totals", condition="qty > 5")
    shop.load_table("orders", MORE)
    with pytest.raises(RefusedError, match="not published"):
        shop.create_package("figures", ["totals"])
    shop.undo("orders")
    assert (
        shop.create_package("figures", ["totals"]).tables()["description"].item()
        == "Units by region."
    )


def test_packaging_a_dataset_points_to_it(shop):
    shop.add_dataset("big", "orders", "qty > 5")
    for options in ({"tables": "big"}, {"reports": "big"}, {"tables": "totals", "reports": "big"}):
        with pytest.raises(RefusedError, match="%derive_table"):
            shop.create_package("figures", **options)


def test_the_magic(shell, shop):
    shell("%project shop")
    shell("%%derive_table eu --key id\nSELECT id FROM orders\nWHERE region = 'eu'")
    shell("%delete_rows orders id = 1")
    assert shell("eu.collect()").rows() == [(3,)]


def test_a_deletion_does_not_call_a_package_of_derived_tables_invalid(realm, shop, buyer):
    buyer.create_package("digest", tables=["sold"])
    said = str(shop.drop_table("orders", force=True))
    assert 'Project "buyer" has published from it.' in said
    assert "invalid as a result" not in said
    assert realm.package("digest").status == "online"
