"""A package version as the stage."""

from datetime import timedelta

import polars as pl
import pytest

from injectlab import InjectlabError
from tests.flows.distribution.stages import deals, rows, workspace


@pytest.fixture
def source(realm, project_stage):
    project_stage.put("deal", deals(("acme", 1, 10, 1), ("globex", 1, 20, 1)))
    project_stage.project.create_package("checked")
    project_stage.address = "checked@latest"
    return project_stage


def test_clients_get_the_published_state_and_lose_a_yanked_one(realm, source):
    acme, globex = (workspace(realm, source, client) for client in ("acme", "globex"))
    source.put("deal", deals(("acme", 2, 11, 2)), "append")
    assert realm.distribute().ok
    assert (rows(acme), rows(globex)) == ([(1, 10)], [(1, 20)])
    source.project.create_package("checked")
    assert set(realm.distribute().loads["mode"]) == {"incremental"}
    assert rows(acme) == [(1, 10), (2, 11)]
    realm.yank("checked@2", "wrong amount")
    assert realm.distribute().ok and rows(acme) == [(1, 10)]
    assert acme.sql_diff().matches and realm.workspaces()["stage"][0] == "checked@latest"


def test_a_numbered_version_stays_until_it_is_yanked_or_collected(realm, source):
    source.address = realm.package("checked")
    acme = workspace(realm, source, "acme")
    source.put("deal", deals(("acme", 1, 99, 2)))
    source.project.create_package("checked")
    assert acme.distribute().ok and rows(acme) == [(1, 10)]
    realm.yank("checked@1", "too early")
    with pytest.raises(InjectlabError, match="checked@1 was yanked: too early"):
        acme.distribute()
    realm.unyank("checked@1")
    realm.gc(grace=timedelta(0))
    assert "collected" in realm.distribute().workspaces["error"].item()
    with pytest.raises(InjectlabError, match="has no version 7"):
        acme.set_output_stage("checked@7", "acme")
    assert rows(acme) == [(1, 10)]


def test_a_distribution_counts_as_a_use_of_the_kept_version(realm, source):
    source.address = realm.package("checked")
    acme = workspace(realm, source, "acme")
    realm.project("keeper", create=True).keep("checked@1")
    assert realm.consumers("checked")["last_used"].item() is None
    acme.distribute()
    assert realm.consumers("checked")["last_used"].item() is not None


def test_clients_on_other_versions_still_count_as_clients(realm, source):
    source.put("deal", pl.DataFrame({"id": [1], "amount": [5], "buyer": ["globex"]}))
    source.project.create_package("checked")
    acme = workspace(realm, source, "acme")
    source.address = "checked@1"
    workspace(realm, source, "globex")
    with pytest.raises(InjectlabError, match="buyer"):
        acme.distribute()


def test_the_magic(shell, source):
    shell("%project acme\n%define_dataset deal id=Int64 amount=Int64")
    shell("%set_output_stage checked@1 acme\n%distribute")
    assert shell("deal").collect().rows() == [(1, 10)]
