"""A new version whose content equals the pinned one is no change."""

import polars as pl
import pytest

from tests.support.snapshots import column, row


@pytest.fixture
def run_all(retail, sales):
    """A notebook that loads, publishes, appends and publishes."""

    def run(added=4):
        retail.load_table("sales", sales, key="id")
        retail.create_package("core")
        retail.load_table("sales", sales.head(1).with_columns(id=pl.lit(added)), mode="append")
        return retail.create_package("core")

    run()
    return run


@pytest.mark.parametrize("follow", [False, True])
def test_consumers_hear_only_of_other_rows(realm, run_all, notices, follow):
    team = realm.project("team", create=True)
    team.inject("core", follow=follow)
    team.derive("sales", net="price * qty")
    latest = run_all().version
    notices.clear()
    assert realm.project("team").deps(changed=True).is_empty()
    assert not notices and not team.inject("core").notes
    assert row(team.deps(), "core")["version"] == (latest if follow else latest - 2)

    run_all(added=5)
    realm.project("team")
    assert f"core@{latest + 2}" in notices[0]


def test_nor_do_consumers_of_a_compound_package(realm, run_all):
    team, third = (realm.project(name, create=True) for name in ("team", "third"))
    team.inject("core")
    team.create_package("onward")
    third.inject("onward")
    run_all()
    team.refresh()
    team.create_package("onward")
    assert column(third.deps(), "changed") == [False, False]


def test_a_new_report_is_a_change(retail, team):
    retail.add_report("r", "SELECT id FROM sales")
    retail.create_package("core", reports="*")
    assert "newer version core@2" in row(team.deps(), "core")["reason"]


def test_a_way_out_of_an_invalid_version_is_always_named(retail, team, sales):
    shops = retail["shops"].collect()
    retail.rebuild(force=True)
    retail.load_table("sales", sales, key="id")
    retail.load_table("shops", shops)
    retail.create_package("core")
    assert "newer version core@2" in row(team.deps(), "core")["reason"]
