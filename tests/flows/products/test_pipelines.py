"""The work that pipelines do, their failures, and templates."""

import polars as pl
import pytest

from injectlab import InjectlabError
from tests.flows.products.feed import data_files, day, days, values

CHAIN = """
[chain.enrich]
inputs = ["stock"]
required = ["factor", "asset_date"]
steps = [{ sql = '''
    SELECT input.day * :factor AS scaled, stock.id AS stock, :asset_date AS run
    FROM input JOIN stock USING (day)''' }]
"""

TEMPLATE = """
[defaults]
cron = "0 6 * * *"

[pipeline]
name = "load_${entity}"
entities = ["${entity}"]
sql = "SELECT * FROM stg_${entity} WHERE day >= :first"
parameters = { first = "${first}" }

[trigger]
cron = "${cron}"
"""


def test_queries_fill_several_tables_in_one_commit_with_the_statuses(feed, product):
    feed.deliver(orders=[2, 3])
    queries = {
        "kept": "SELECT day, :asset_date AS run FROM stg_orders WHERE day > :after",
        "totals": "SELECT count(*) AS n FROM kept",
    }
    product.add_pipeline("p", "orders", sql=queries, parameters={"after": 1}, mode="append")
    product.sync()
    assert product["kept"].collect().rows() == [(2, day(3)), (3, day(3))]
    assert values(product, "totals", "n") == [2]
    head = product._open.head()
    changed = {*head.index("table").values(), *head.index("page of assets").values()}
    assert changed == {head.revision}


def test_a_chain_gets_the_staging_tables_and_parameters(feed, product):
    product.add_components(CHAIN)
    product.add_pipeline("p", ["orders", "stock"], chain="enrich", parameters={"factor": 10})
    assert product.sync().ok
    assert product["p"].collect().rows() == [(10, 2, day(1))]


def test_work_can_be_done_for_each_date(feed, product):
    feed.deliver(orders=[3, 2, 2], stock=[])
    feed.deliver(orders=2)
    sql = "SELECT :asset_date AS day, count(*) AS n FROM stg_orders"
    product.add_pipeline("p", "orders", sql=sql, per_date=True)
    product.sync()
    assert product["p"].collect().rows() == [(day(1), 1), (day(2), 2), (day(3), 1)]
    assert values(product, "stg_orders") == [1, 2, 2, 3]


def test_a_late_asset_can_be_looked_up_in_the_whole_of_another_entity(feed, product):
    sql = "SELECT o.id, s.id AS stock FROM stg_orders o JOIN stock s USING (day)"
    product.add_pipeline("p", ["orders", "stock"], sql=sql)
    product.sync()
    feed.deliver(orders=1)
    product.sync()
    assert product["p"].sort("id").collect().rows() == [(1, 2), (3, 2)]


def test_an_upserting_pipeline_mirrors_a_table_that_is_upserted(realm):
    source, product = realm.project("s", create=True), realm.project("mart", create=True)
    for value, ids in enumerate([[1, 2], [2, 3], [2]]):
        source.load_table("t", pl.DataFrame({"id": ids, "v": value}), "upsert", key="id")
        source.create_package("shop")
    product.subscribe("shop")
    product.add_pipeline("p", "t", target="mirror", mode="upsert", key="id")
    assert product.sync().ok
    assert product["mirror"].collect().sort("id").rows() == source["t"].collect().rows()


def test_a_product_is_a_provider_in_turn_and_one_sync_runs_both(realm, feed, product):
    product.load_table("private", pl.DataFrame({"secret": [1]}))
    product.add_pipeline("p", "orders", publish="clean")
    product.sync()
    last = realm.project("a_last", create=True)
    last.subscribe("clean")
    last.add_pipeline("q", "orders", target="all")
    feed.deliver(orders=[2, 3])
    assert realm.sync().ok
    assert realm.package("clean").table_names == ["orders"]
    assert values(last, "all") == days(last, "imported") == [1, 2, 3]


def test_a_failed_run_changes_nothing_says_why_and_is_retried(realm, feed, product):
    queries = {"first": "FROM stg_orders", "second": "FROM stg_orders JOIN rates USING (day)"}
    added = product.add_pipeline("p", "orders", sql=queries, publish="clean")
    assert added.notes[0] == 'Its SQL reads "rates", which does not exist yet.'
    product.add_pipeline("other", "stock")
    assert not product.sync().ok
    (status, reason), (other, _) = product.assets().select("status", "reason").rows()
    assert (status, other) == ("error", "imported") and 'No table "rates"' in reason
    assert list(product) == ["stg_stock"] and data_files(realm, "mart") == []
    product.load_table("rates", pl.DataFrame({"day": [1]}))
    assert product.sync().ok
    assert values(product, "first") == days(product, "imported") == [1]
    assert product.runs("p")["status"].to_list() == ["succeeded", "failed"]


def test_an_asset_that_can_never_be_imported_can_be_left_out(feed, product):
    feed.deliver(orders=[300, 2])
    product.add_pipeline("p", "orders", sql="SELECT CAST(day AS TINYINT) AS day FROM stg_orders")
    assert "300" in str(product.sync())
    product.disable(product.assets("orders")["asset"][-1])
    assert product.sync().ok
    assert values(product, "p") == [1, 2]


def test_each_pipeline_has_its_own_status(feed, product):
    product.add_pipeline("a", "orders")
    product.add_pipeline("b", "orders", behavior="ignored")
    product.sync()
    assert product.assets().select("entity", "pipeline", "status").rows() == [
        ("orders", "a", "imported"),
        ("orders", "b", "available"),
        ("stock", None, "available"),
    ]
    assert product.pipelines().select("name", "ready").rows() == [("a", 0), ("b", 0)]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"entities": "ordres"}, 'mean "orders"'),
        ({"entities": []}, "has no entity"),
        ({"entities": {"orders": "needed"}}, "mandatory"),
        ({"behavior": "all_new_date"}, 'mean "all_new_dates"'),
        ({"mode": "upsert"}, "needs a key"),
        ({"sql": "DROP TABLE orders"}, "is not a query"),
        ({"sql": "FROM read_csv('x.csv')"}, "cannot read or write files"),
        ({"sql": "SELECT :n FROM stg_orders"}, 'needs a value for "n"'),
        ({"sql": "FROM stg_orders", "chain": "enrich"}, "both SQL and a chain"),
        ({"chain": "enrcih"}, 'mean "enrich"'),
        ({"chain": "enrich", "parameters": {"stock": "x.csv"}}, 'No parameter "stock"'),
        ({"parameters": {"n": object()}}, "cannot be stored"),
        ({"target": "stg_stock"}, "is a staging table"),
        ({"entities": ["orders", "stock"], "target": "t"}, "several entities"),
        ({"entities": "stock"}, "another table of that name"),
        ({"publish": "a b"}, "cannot name a package"),
        ({"publish": "someone/b"}, "is reserved"),
    ],
)
def test_a_pipeline_that_cannot_work_is_refused(product, options, cause):
    product.add_components(CHAIN)
    product.load_table("stg_stock", pl.DataFrame({"id": [1]}))
    with pytest.raises(InjectlabError, match=cause):
        product.add_pipeline("p", **{"entities": "orders", **options})
    assert product.pipelines().is_empty()


def test_a_template_makes_pipelines_with_their_triggers(feed, product):
    product.add_pipeline_template("daily", TEMPLATE)
    product.use_pipeline_template("daily", entity="orders", first=2)
    product.use_pipeline_template("daily", entity="stock", first=1, cron="@hourly")
    assert product.pipeline_templates()["parameters"].to_list() == [["entity", "first", "cron"]]
    assert product.tasks().select("name", "cron").rows() == [
        ("load_orders", "0 6 * * *"),
        ("load_stock", "@hourly"),
    ]
    feed.deliver(orders=2)
    product.run_task("load_orders")
    assert values(product, "load_orders") == [2]


@pytest.mark.parametrize(
    ("parameters", "cause"),
    [
        ({"entity": "orders"}, 'needs "first"'),
        ({"entity": "orders", "first": 1, "corn": ""}, 'mean "cron"'),
        ({"entity": "orders, secret", "first": 1}, "only a plain name"),
        ({"entity": "orders", "first": 1, "cron": "daily"}, "not a cron schedule"),
        ({"entity": "orders", "first": 1, "cron": 6}, "wrong type"),
    ],
)
def test_a_template_makes_all_or_nothing(product, parameters, cause):
    product.add_pipeline_template("daily", TEMPLATE)
    with pytest.raises(InjectlabError, match=cause):
        product.use_pipeline_template("daily", **parameters)
    assert product.pipelines().is_empty() and product.tasks().is_empty()


@pytest.mark.parametrize(
    "text", ["", "[pipeline", "[pipelines]\nname = 'a'", "pipeline = 1", "[trigger]\nname = 'a'"]
)
def test_a_template_is_checked_when_it_is_stored(product, text):
    with pytest.raises(InjectlabError, match="is not valid"):
        product.add_pipeline_template("t", text)


def test_the_magics(shell, feed):
    shell("%project mart\n%subscribe shop")
    shell("%%add_pipeline p orders --optional stock --target all\nSELECT day FROM stg_orders")
    shell("%add_pipeline q orders=mandatory stock=optional --behavior last_new_date")
    shell("%sync")
    assert 'Pipeline "p" imported 2 assets for 2026-03-01' in shell.out
    assert shell("stg_stock").collect().height == 1
    assert shell("%assets stock --pipeline q")["status"].to_list() == ["imported"]
    shell("%%add_pipeline_template daily" + TEMPLATE)
    shell("%use_pipeline_template daily entity=stock first=1")
    shell("%disable 2")
    assert 'Disabled asset 2 ("stock", 2026-03-01)' in shell.out
    assert shell("%runs")["name"].to_list() == ["q", "p"]
