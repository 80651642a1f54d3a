"""A table stays the same table under any name."""

import polars as pl
import pytest

import injectlab
from injectlab.errors import RefusedError


def start_again(project, how, rows):
    if how != "as it is":
        project.rebuild(force=True) if how == "rebuilt" else project.drop_table("sales", force=True)
        project.load_table("sales", rows)


@pytest.mark.parametrize("how", ["as it is", "rebuilt", "dropped"])
def test_a_row_count_is_compared_through_a_rename(retail, sales, how):
    retail.add_check("sales", row_count=True)
    start_again(retail, how, sales)
    retail.rename_table("sales", "orders")
    retail.load_table("orders", sales.head(1))
    with pytest.raises(RefusedError, match="1 row after 3"):
        retail.create_package("core", "*")


def test_row_counts_follow_tables_that_trade_names(retail):
    for name in ("sales", "shops"):
        retail.add_check(name, row_count=True)
    for name, to in (("sales", "spare"), ("shops", "sales"), ("spare", "shops")):
        retail.rename_table(name, to)
    assert retail.create_package("core").version == 2


def test_a_new_check_never_takes_the_place_of_another_rule(retail, sales):
    for _ in range(3):  # Run All
        retail.load_table("t", sales)
        retail.add_check("t", unique="id")
        retail.rename_table("t", "u")
    assert retail.checks().select("name", "table").rows() == [("t_unique_id", "u")]
    retail.load_table("t", sales.rename({"price": "a b", "qty": "a.b"}))
    for column in ("id", "a b", "a.b", "id"):
        retail.add_check("t", unique=column)
    rules = [("u", "id"), ("t", "id"), ("t", "a b"), ("t", "a.b")]
    assert retail.checks().select("table", "subject").rows() == rules


@pytest.mark.parametrize("publishes", [False, True])
def test_dropping_a_renamed_table_reaches_consumers_of_earlier_builds(
    retail, team, sales, publishes
):
    start_again(retail, "rebuilt", sales)
    if publishes:
        retail.create_package("core")
    retail.rename_table("sales", "orders")
    retail.load_table("sales", sales.head(1))
    retail.drop_table("sales")
    assert "sales" in team
    with pytest.raises(RefusedError, match="team"):
        retail.drop_table("orders")
    retail.drop_table("orders", force=True)
    assert list(team) == ["shops"]


def test_a_transaction_hides_no_consumer_from_a_drop(retail, team, sales):
    with retail.transaction():
        start_again(retail, "rebuilt", sales)
        retail.rename_table("sales", "orders")
        retail.drop_table("orders", force=True)
    assert list(team) == ["shops"]


@pytest.fixture
def rival(realm, retail):
    return injectlab.Realm(realm.path).project("retail")


def test_a_replayed_transaction_returns_what_it_committed(realm, retail, rival, sales):
    with retail.transaction():
        loaded = retail.load_table("shops", pl.DataFrame({"shop": ["east"]}), "append")
        mine = retail.create_package("core")
        rival.load_table("shops", pl.DataFrame({"shop": ["west"]}), "append")
        rival.create_package("core")
    assert mine.version == 3 and "core@3" in mine.news.summary and "4 rows" in loaded.summary
    assert mine["shops"].collect()["shop"].to_list() == ["north", "south", "west", "east"]


@pytest.mark.parametrize("read", ["files", "table"])
@pytest.mark.parametrize("name", ["sales", "orders"])
def test_a_transaction_fails_if_rows_that_it_read_have_changed(retail, rival, sales, read, name):
    with pytest.raises(RefusedError, match="changed by someone else"), retail.transaction():
        retail.rename_table("sales", name)
        getattr(retail, read)(name)
        retail.load_table("copy", sales)
        rival.load_table("sales", sales.head(1))
    assert "copy" not in retail


def test_a_detached_table_stays_out_under_a_new_name(retail, team, sales):
    team.detach_table("shops")
    retail.rename_table("shops", "stores")
    retail.create_package("core")
    team.refresh()
    assert list(team) == ["sales"]
    retail.load_table("shops", sales)
    retail.create_package("core", "*")
    team.refresh()
    assert list(team) == ["sales", "shops"]


def test_a_table_that_takes_the_name_of_a_chosen_one_is_not_chosen(realm, retail, sales):
    picky = realm.project("picky", create=True)
    picky.inject("core", tables="sales")
    retail.rename_table("sales", "orders")
    retail.rename_table("shops", "sales")
    retail.create_package("core")
    picky.refresh()
    assert list(picky) == ["sales"] and picky["sales"].collect().equals(sales)


def test_a_detached_table_stays_out_under_the_name_of_an_injected_one(retail, team):
    team.detach_table("shops")
    retail.rename_table("sales", "orders")
    retail.rename_table("shops", "sales")
    retail.create_package("core")
    team.refresh()
    assert list(team) == ["sales"] and "price" in team["sales"].collect_schema()
