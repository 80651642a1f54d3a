"""Tables that injectlab 0.1 stored in other files than today's are still the same tables."""

import shutil
from datetime import timedelta
from pathlib import Path

import pytest

import injectlab
from tests.store.formats.make_large_tables import KEY, NOTEBOOKS, rows
from tests.support.snapshots import column


@pytest.fixture
def old_realm(tmp_path, monkeypatch):
    monkeypatch.setenv("JUPYTERHUB_USER", "analyst")
    shutil.unpack_archive(Path(__file__).with_name("large-tables.zip"), tmp_path)
    return injectlab.Realm()


@pytest.mark.parametrize("notebook", NOTEBOOKS)
def test_run_all_makes_no_version_and_pins_hold(old_realm, notebook):
    name = notebook.__name__
    project, published = old_realm.project(name), old_realm.package(name)["t"].collect()
    assert old_realm.package(name).status == "online"
    notebook(project)
    assert old_realm.package(name).status == "online"
    assert project.create_package(name).version == 1
    old_realm.gc(grace=timedelta(0))
    assert column(old_realm.consumers(name), "project") == [f"{name}_user"]
    for reader in (project, old_realm.project(f"{name}_user")):
        assert reader["t"].collect().equals(published)


@pytest.mark.parametrize(("first", "day"), [(169_000, "2026-03-03"), (169_001, "2026-03-02")])
def test_the_same_rows_with_other_dates_are_a_change(old_realm, first, day):
    project = old_realm.project("dated")
    start = rows(0, 169_000).vstack(rows(169_000, 170_000, 1))
    project.load_table("t", start, key=KEY, asset_date="2026-03-01")
    project.load_table("t", rows(first, 340_000, 1), "upsert", asset_date=day)
    assert project["t"].collect().equals(old_realm.package("dated")["t"].collect())
    assert project.create_package("dated").version == 2


def test_an_upsert_that_brings_only_a_new_date_is_a_change(old_realm):
    project = old_realm.project("upserted")
    project.load_table("t", rows(0, 10), "upsert", asset_date="2026-03-02")
    assert project.create_package("upserted").version == 2
