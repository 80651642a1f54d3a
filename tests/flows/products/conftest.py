import pytest

from tests.flows.products.feed import Feed


@pytest.fixture
def feed(realm):
    """The provider `shop`. Both of its tables have an asset for day 1."""
    provider = Feed(realm)
    provider.deliver(orders=1, stock=1)
    return provider


@pytest.fixture
def product(realm, feed):
    project = realm.project("mart", create=True)
    project.subscribe("shop")
    return project
