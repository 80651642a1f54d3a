import polars as pl
import pytest

from injectlab import NotFoundError, RefusedError
from tests.support.snapshots import column, row, unchanged


@pytest.fixture
def newer(retail, team, sales):
    """`core@2` exists, and `team` is on `core@1`."""
    retail.load_table("sales", sales.with_columns(qty=100).head(2))
    retail.create_package("core")


def test_a_subset_and_a_prefix(realm, retail, sales):
    team = realm.project("team", create=True)
    team.inject("core", tables=["sales"], prefix="c_")
    assert team.tables().select("name", "origin", "rows").rows() == [("c_sales", "injected", 3)]
    team.inject("core", tables="shops")
    assert list(team) == ["c_sales", "c_shops"]


@pytest.mark.parametrize("own", ["shops", "SHOPS"])
def test_a_clash_is_refused_and_changes_nothing(realm, retail, sales, own):
    team = realm.project("team", create=True)
    team.load_table(own, sales)
    with unchanged(realm), pytest.raises(RefusedError, match='"shops".*prefix'):
        team.inject("core")


def test_a_bare_name_keeps_the_pin_and_a_number_moves_it(realm, team, newer):
    with unchanged(realm):
        assert "Kept core@1" in repr(team.inject("core"))
    team.inject("core@2")
    assert column(team["sales"], "qty") == [100, 100]
    team.inject("core@1")
    assert column(realm.consumers("core"), "version") == [1]
    with pytest.raises(NotFoundError, match="no version 3"):
        team.inject("core@3")


def test_a_project_cannot_inject_its_own_data(retail, team):
    team.create_package("onward")
    for name in ("core", "onward"):
        with pytest.raises(RefusedError, match="cycle"):
            retail.inject(name, prefix="again_")


def test_opening_tells_of_a_change_and_refresh_moves_on(realm, team, newer, notices):
    team.derive("sales", net="price * qty")
    realm.project("team")
    assert "newer version core@2" in notices.pop()
    assert team.deps(changed=True).select("name", "kind", "version").rows() == [
        ("core", "package", 1)
    ]
    with unchanged(realm):
        assert "Would refresh core@1 → core@2" in repr(team.refresh(dry_run=True))
    team.refresh()
    assert column(team["sales"], "net") == [250, 400]
    realm.project("team")
    assert team.deps(changed=True).is_empty() and not notices


def test_refresh_brings_new_tables_but_not_detached_ones(retail, team, sales):
    team.detach_table("shops")
    retail.load_table("stock", sales.select(left="qty"))
    retail.create_package("core", tables="*")
    team.refresh("core")
    assert list(team) == ["sales", "stock"]


@pytest.mark.parametrize(
    "change",
    [
        lambda retail, sales: retail.load_table("sales", sales.drop("qty")),
        lambda retail, sales: retail.load_table("sales", sales.with_columns(net=0)),
        lambda retail, sales: retail.create_package("core", tables="shops"),
    ],
)
def test_a_refresh_that_cannot_recompute_changes_nothing(realm, retail, team, sales, change):
    team.derive("sales", net="price * qty")
    retail.load_table("shops", pl.DataFrame({"shop": ["east"]}))
    change(retail, sales)
    retail.create_package("core")
    with unchanged(realm), pytest.raises(RefusedError, match="Nothing was changed"):
        team.refresh()


def test_deps_is_a_tree_through_compound_packages(realm, team, retail, sales):
    team.create_package("onward")
    third = realm.project("third", create=True)
    third.inject("onward")
    retail.load_table("sales", sales.head(1))
    assert third.deps().select("name", "depth", "through", "changed").rows() == [
        ("onward", 0, None, False),
        ("core", 1, "onward", True),
    ]
    assert "└─ core" in third.deps()._repr_mimebundle_()["text/plain"]


def test_a_forgotten_dependency_stays_pinned_while_injected(realm, team, newer, notices):
    team.delete_dependencies()
    assert realm.project("team").deps().is_empty() and not notices
    assert column(realm.consumers("core"), "project") == ["team"]
    team.detach_all_tables()
    assert realm.consumers("core").is_empty()


@pytest.mark.parametrize(
    ("detach", "left"),
    [
        (lambda team: team.detach_table("sales"), ["sales", "shops"]),
        (lambda team: team.detach_package("core"), ["sales"]),
        (lambda team: team.detach_all_tables(), ["sales"]),
    ],
)
def test_own_columns_stay_after_a_detach(realm, team, detach, left):
    team.derive("sales", net="price * qty")
    team.add_columns("sales", pl.DataFrame({"id": [1], "s": ["a"]}), on="id")
    detach(team)
    assert list(team) == left
    assert realm.consumers("core").height == team.deps().height == len(left) - 1
    realm.delete_project("retail", force=True)
    assert team["sales"].collect().rows() == [(3, 5, None), (1, 4, "a"), (2, 10, None)]
    assert row(team.tables(), "sales")["origin"] == "local"
    team.load_table("sales", pl.DataFrame({"id": [1], "net": [0.0], "s": ["b"]}), mode="upsert")
    assert column(team["sales"], "s") == [None, "b", None]
