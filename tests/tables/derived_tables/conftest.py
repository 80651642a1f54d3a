import polars as pl
import pytest


@pytest.fixture
def shop(realm):
    """A project with the table `orders`, and `totals` derived from it."""
    project = realm.project("shop", create=True)
    orders = pl.DataFrame({"id": [1, 2, 3], "region": ["eu", "us", "eu"], "qty": [1, 10, 100]})
    project.load_table("orders", orders, key="id")
    project.derive_table("totals", "SELECT region, sum(qty) AS qty FROM orders GROUP BY region")
    return project
