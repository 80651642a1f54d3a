"""Providers that are another Unix user's, or in another realm."""

import pytest

from injectlab import Realm
from tests.flows.products.feed import Feed, values
from tests.support.accounts import _processes, accounts, lab_folder, people, public_python  # noqa: F401
from tests.support.s3 import s3, s3_server  # noqa: F401

DELIVER = """
rows = pl.DataFrame({"id": [1, day], "day": day})
mine.load_table("orders", rows, "upsert", key="id", asset_date=f"2026-03-0{day}")
"""


@pytest.fixture
def users(people, lab_folder):  # noqa: F811
    """Bob's product copies what Alice shares with him, and publishes the copy."""
    Realm.init(lab_folder / "realm", shared=True)
    for person in vars(people).values():
        person("realm = Realm(folder / 'realm')\nmine = realm.project('work', create=True)")
    people.alice(DELIVER, day=2)
    people.alice(DELIVER + "mine.create_package('shop', share_with=bob)", day=3)
    people.bob("mine.subscribe('shop')\nmine.add_pipeline('p', 'orders', publish='copy')")
    return people


def test_a_product_sees_only_what_is_shared_with_it_and_spreads_it_no_further(users):
    assert users.bob("realm.sync().ok")
    assert users.bob("mine['orders']") == {"id": [2, 1, 3], "day": [2, 3, 3]}
    assert users.carol("realm.packages().height") == 0

    users.alice("realm.share_package('shop', carol)")
    assert "it is not shared with you" in users.bob("realm.sync()")
    assert users.bob("mine.assets()['disabled'].all()")
    users.alice(DELIVER + "mine.create_package('shop', share_with=bob)", day=4)
    assert users.bob("realm.sync().ok")
    assert users.bob("mine['orders']")["day"] == [2, 3, 4, 4]


def test_a_run_does_not_undo_a_narrowing(users):
    users.alice("realm.share_package('shop', [bob, carol])")
    users.bob("mine.add_pipeline('p', 'orders', publish='copy', share_with=[alice, carol])")
    assert users.bob("realm.sync().ok")
    assert "copy" in users.carol("realm.packages()")["name"]

    users.bob("realm.share_package('copy', alice)")
    users.alice(DELIVER + "mine.create_package('shop')", day=4)
    assert users.bob("realm.sync().ok")
    assert users.alice("realm.package('copy').version") == 2
    assert "copy" not in users.carol("realm.packages()")["name"]


def test_a_provider_in_another_realm_on_an_s3_hub(tmp_path, s3):  # noqa: F811
    feed = Feed(Realm(tmp_path / "north", s3))
    feed.deliver(orders=[1, 2])
    product = Realm(tmp_path / "south", s3).project("mart", create=True)
    product.subscribe("shop")
    product.add_pipeline("p", "orders", target="all", mode="append")
    feed.deliver(orders=3, mode="replace")
    outcome = product.sync()
    assert outcome.ok, outcome
    assert values(product, "all") == values(product, "stg_orders") == [1, 2, 3]
