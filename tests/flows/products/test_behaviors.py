"""Each behaviour, with missing, late and repeated assets."""

import pytest

from tests.flows.products.feed import days, values

ACTIVE = ["all_new_dates", "first_new_date", "last_new_date", "pending_up_to_valid_date"]


@pytest.fixture(params=["append", "replace"])
def feed(request, feed):
    """Orders for days 1 to 5, a version each. Days 2 and 5 lack stock."""
    feed.mode = request.param
    for number in (2, 3, 4, 5):
        feed.deliver(orders=number, stock=[number] if number in (3, 4) else [])
    return feed


def start(product, behavior):
    sql = "SELECT id, day FROM stg_orders"
    options = {"behavior": behavior, "sql": sql, "target": "all", "mode": "append"}
    product.add_pipeline("p", ["orders", "stock"], **options)


def drained(product):
    """What each run staged, until nothing is left."""
    found = []
    while True:
        before = product.runs().height
        assert product.sync().ok
        if product.runs().height == before:
            return found
        found.append(values(product, "stg_orders"))


@pytest.mark.parametrize(
    ("behavior", "first", "once_complete"),
    [
        ("ignored", [], []),
        ("all_new_dates", [[1, 3, 4]], [[2, 5]]),
        ("first_new_date", [[1], [3], [4]], [[2], [5]]),
        ("last_new_date", [[4]], [[5], [2]]),
        ("pending_up_to_valid_date", [[1, 2, 3, 4]], [[5]]),
    ],
)
def test_missing_assets_hold_their_date_back(feed, product, behavior, first, once_complete):
    start(product, behavior)
    assert drained(product) == first
    feed.deliver(stock=2)
    feed.deliver(stock=5)
    assert drained(product) == once_complete
    imported = [number for run in first + once_complete for number in run]
    assert days(product, "imported") == sorted(imported)
    assert (values(product, "all") if imported else list(product)) == imported


@pytest.mark.parametrize("behavior", ["ignored", *ACTIVE])
def test_late_and_repeated_assets_are_imported_once(feed, product, behavior):
    start(product, behavior)
    drained(product)
    feed.deliver(orders=-3, stock=-3)
    late = drained(product)
    feed.deliver(orders=4)
    again = drained(product)
    feed.deliver()
    assert drained(product) == []
    if behavior == "ignored":
        assert (late, again, set(product.assets()["status"])) == ([], [], {"available"})
    else:
        assert (late, again) == ([[-3]], [[4]])
        assert product["all"].collect()["id"].is_unique().all()


def test_an_optional_entity_comes_along_and_is_not_waited_for(feed, product):
    feed.deliver(stock=9)
    product.add_pipeline("p", "orders", optional="stock")
    product.sync()
    assert values(product, "stg_orders") == [1, 2, 3, 4, 5]
    assert values(product, "stg_stock") == [1, 3, 4]
    feed.deliver(stock=2)
    product.sync()
    assert (values(product, "stg_orders"), values(product, "stg_stock")) == ([], [2])


def test_assets_say_why_they_wait(product):
    start(product, "last_new_date")
    product.sync()
    assert product.assets("orders").select("status", "reason").rows() == [
        ("available", "passed over for 2026-03-04"),
        ("available", 'waiting for "stock"'),
        ("available", "passed over for 2026-03-04"),
        ("imported", None),
        ("available", 'waiting for "stock"'),
    ]
    assert '2026-03-05 has no asset of "stock"' in str(product.run_pipeline("p"))
    start(product, "all_new_dates")
    assert drained(product) == [[1, 3]]


def test_a_late_snapshot_does_not_replace_a_newer_one(feed, product):
    product.add_pipeline("p", "stock", behavior="last_new_date", target="now", mode="replace")
    product.sync()
    feed.deliver(stock=2)
    assert "keeps the later date 2026-03-04" in str(product.sync())
    assert (values(product, "stg_stock"), values(product, "now")) == ([2], [4])
