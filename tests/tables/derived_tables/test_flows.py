"""Derived tables as the inputs and the followers of distribution, chains and pipelines."""

import polars as pl
import pytest

from injectlab.errors import RefusedError

SOLD = "SELECT id, qty, region AS x__client_id FROM orders"
DOUBLED = """
[chain.doubled]
tables = ["totals"]
steps = [{ sql = "SELECT id, input.qty * 2 AS qty, region FROM input JOIN totals USING (region)" }]
"""


def rows(project, name):
    return sorted(project[name].collect().rows())


@pytest.fixture
def client(realm):
    project = realm.project("eu", create=True)
    project.define_dataset("sold", {"id": pl.Int64, "qty": pl.Int64}, key=["id"])
    return project


def test_distribution_reads_and_feeds_derived_tables(realm, shop, client):
    shop.derive_table("sold", SOLD)
    shop.derive_table("size", "SELECT count(*) AS n FROM orders")
    client.define_dataset("size", {"n": pl.Int64})
    client.set_output_stage("shop", client_id="eu")
    client.distribute()
    client.derive_table("both", "SELECT sum(qty) AS qty, max(n) AS n FROM sold, size")
    assert rows(client, "both") == [(101, 3)]
    shop.delete_rows("orders", "id = 1")
    assert 'Derived tables changed in "eu".' in realm.distribute().notes
    assert rows(client, "both") == [(100, 2)]
    shop.update_rows("orders", "id = 3", qty="7")
    assert 'Updated derived table "both": 1 row.' in client.distribute().notes

    client.define_dataset("sold", {"id": pl.Int64}, key=["id"])
    shop.delete_rows("orders", "id = 2")
    with pytest.raises(RefusedError, match='"both" cannot be computed'):
        client.distribute()
    assert (rows(client, "size"), rows(client, "both")) == ([(2,)], [(7, 2)])


def test_a_transfer_names_the_derived_tables_that_it_updates(shop, tmp_path):
    (folder := tmp_path / "erp").mkdir()
    (folder / "stock.csv").write_text("id\n1\n")
    shop.add_source("erp", folder)
    shop.synchronize("erp").include("*").commit()
    shop.transfer("erp")
    shop.derive_table("ids", "SELECT id FROM stock")
    (folder / "stock.csv").write_text("id\n1\n2\n")
    assert shop.transfer("erp").notes == ['stock: Updated derived table "ids": 1 → 2 rows.']


@pytest.mark.parametrize("is_view", [False, True])
def test_a_stale_table_is_not_distributed(shop, client, is_view):
    name = "slow" if is_view else "sold"
    shop.derive_table(name, SOLD, wait=True)
    if is_view:
        shop.add_dataset("sold", name, "TRUE")
    client.set_output_stage("shop", client_id="eu")
    shop.delete_rows("orders", "id = 1")
    with pytest.raises(RefusedError, match=f"is stale. .* %refresh {name}"):
        client.distribute()
    shop.refresh(name)
    client.distribute()
    assert rows(client, "sold") == [(3, 100)]


@pytest.mark.parametrize("name", ["slow", "view", "nested"])
def test_a_pipeline_waits_for_a_stale_table(realm, shop, name):
    shop.create_package("feed", ["orders"])
    product = realm.project("product", create=True)
    product.load_table("rates", pl.DataFrame({"rate": [2]}))
    product.derive_table("slow", "SELECT max(rate) AS rate FROM rates", wait=True)
    product.add_dataset("view", "slow", "TRUE")
    product.add_dataset("nested", "view", "TRUE")
    product.load_table("rates", pl.DataFrame({"rate": [3]}))
    product.subscribe("feed")
    query = f"SELECT qty * rate AS paid FROM stg_orders, {name}"
    product.add_pipeline("paid", "orders", sql=query, publish="paid")
    result = product.sync()
    assert not result.ok
    assert '"slow" is stale' in str(result)
    product.refresh("slow")
    assert product.sync().ok
    assert rows(realm.package("paid@1"), "paid") == [(3,), (30,), (300,)]


def test_a_chain_reads_and_feeds_derived_tables(shop, notices):
    shop.add_components(DOUBLED)
    shop.derive_table("large", "SELECT * FROM orders WHERE qty > 1")
    shop.load_table("orders", shop.run_chain("doubled", "large"))
    assert rows(shop, "totals") == [("eu", 200), ("us", 20)]

    shop.derive_table("large", "SELECT * FROM orders WHERE qty > 1", wait=True)
    shop.delete_rows("orders", "id = 2")
    notices.clear()
    shop.run_chain("doubled", "large")
    assert '"large" is stale' in notices[0]
