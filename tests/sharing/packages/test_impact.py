"""Whoever changes something is told, beforehand, whom it affects."""

import polars as pl
import pytest

from injectlab import RefusedError
from tests.support.snapshots import column, unchanged


@pytest.fixture
def board(realm, team):
    """The end of the line `core` → `mix` → `top`. `top` holds no table of `core`."""
    team.load_table("plan", pl.DataFrame({"n": [1]}))
    team.create_package("mix")
    project = realm.project("board", create=True)
    project.inject("mix", tables="plan")
    project.create_package("top")
    return project


def test_a_version_names_the_consumers_that_would_lose_a_table(realm, retail, team, notices):
    realm.project("spared", create=True).inject("core", tables="sales")
    with unchanged(realm):
        retail.create_package("core", tables="sales", dry_run=True)
    assert 'in project "team", the injected table "shops" (it is gone)' in notices[-1]
    assert "spared" not in notices[-1]


def test_a_table_that_was_loaded_again_after_a_rebuild_is_not_lost(retail, team, sales, notices):
    retail.rebuild(force=True)
    retail.load_table("sales", sales)
    retail.create_package("core", dry_run=True)
    assert ('"shops"' in notices[-1], '"sales"' in notices[-1]) == (True, False)


def test_a_follower_keeps_its_tables_until_it_refreshes(realm, retail, notices):
    realm.project("all", create=True).inject("core", follow=True)
    realm.project("some", create=True).inject("core", tables="sales", follow=True)
    retail.create_package("core", tables="sales")
    assert column(realm.project("some").deps(), "version") == [2]
    follower = realm.project("all")
    assert any('stays on core@1. core@2 lacks table "shops"' in text for text in notices)
    assert column(follower["shops"], "shop") == ["north", "south"]
    with unchanged(realm), pytest.raises(RefusedError, match='lacks table "shops"'):
        follower.refresh(keep_tables=True)
    follower.refresh()
    assert list(follower) == ["sales"]


def test_a_follower_moves_on_once_the_source_has_deleted_the_table(realm, retail, notices):
    realm.project("all", create=True).inject("core", follow=True)
    retail.drop_table("shops", force=True)
    retail.create_package("core")
    assert not any("would break" in text for text in notices)
    assert column(realm.project("all").deps(), "version") == [2]


def test_a_switch_to_other_tables_takes_none_from_a_follower(realm, retail, notices):
    other = realm.project("other", create=True)
    other.load_table("gates", pl.DataFrame({"gate": ["A1"]}))
    other.create_package("airport")
    realm.switch("live", "core")
    realm.project("reader", create=True).inject("live", follow=True)
    realm.switch("live", "airport")
    assert 'in project "reader", the injected table "sales"' in notices[-1]
    assert sorted(realm.project("reader")) == ["sales", "shops"]


@pytest.mark.parametrize(
    "delete",
    [
        lambda realm, **options: realm.delete_package("core", **options),
        lambda realm, **options: realm.delete_project("retail", **options),
        lambda realm, **options: realm.project("retail").rebuild(**options),
        lambda realm, **options: realm.project("retail").drop_table("shops", **options),
    ],
)
def test_a_deletion_names_the_very_packages_that_become_invalid(realm, board, sales, delete):
    bystander = realm.project("bystander", create=True)
    bystander.load_table("sales", sales)
    bystander.create_package("apart")
    line = 'Built on it, and invalid as a result: package "mix", "top".'
    with unchanged(realm):
        assert line in delete(realm, dry_run=True).notes
        with pytest.raises(RefusedError, match=line):
            delete(realm)
    delete(realm, force=True)
    invalid = realm.packages().filter(status="invalid")["name"]
    assert set(invalid) - {"core"} == {"mix", "top"}


def test_a_deletion_counts_a_package_that_is_not_listed(realm, team):
    team.create_package("quiet", push=False)
    assert 'Project "team" has published' in repr(realm.delete_package("core", dry_run=True))


def test_a_magic_asks_before_a_detach_that_breaks_something(shell, realm, team):
    team.add_report("units", "SELECT sum(qty) AS qty FROM sales")
    team.add_dashboard("weekly", ["units"])
    team.create_package("mix", tables="sales")
    realm.project("board", create=True).inject("mix")
    shell("%project team")
    with unchanged(realm):
        shell("%detach_package core")
    for said in [
        'report "units", which needs table "sales"',
        'report "weekly"',
        '"mix"',
        '"board"',
    ]:
        assert said in shell.out
    assert "--yes" in shell.out
    shell("%detach_table shops")
    assert list(team) == ["sales"]
    shell("%detach_table sales --yes")
    assert list(team) == []
    assert realm.package("mix").status == "outdated"


def test_a_script_asks_only_before_a_detach_that_breaks_something(cli, realm, team):
    team.add_report("units", "SELECT sum(qty) AS qty FROM sales")
    for table, code in [("sales", 3), ("shops", 0)]:
        script = f'[{{"method": "detach_table", "name": "{table}"}}]'
        assert cli("run-script", script, "-p", "team")[0] == code
    assert list(team) == ["sales"]
