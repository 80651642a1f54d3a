"""The same rows are never a change, and other rows always are, in a realm of injectlab 0.1 too."""

import shutil
from pathlib import Path

import polars as pl
import pytest

import injectlab
from tests.store.formats.make_fingerprints import NOTEBOOKS, run_all


@pytest.fixture
def old_realm(tmp_path, monkeypatch):
    monkeypatch.setenv("JUPYTERHUB_USER", "analyst")
    shutil.unpack_archive(Path(__file__).with_name("fingerprints.zip"), tmp_path)
    return injectlab.Realm()


@pytest.mark.parametrize("name", NOTEBOOKS)
def test_run_all_makes_no_version(old_realm, name):
    project = old_realm.project(name)
    assert old_realm.package(name).status == "online"
    if (old_realm.path / "polars").read_text() != pl.__version__:
        pytest.skip("Another Polars may write other bytes for the same rows.")
    assert run_all(project, name).version == 1
    with project.transaction():
        assert run_all(project, name).version == 1
    assert old_realm.package(name).status == "online"


@pytest.mark.parametrize("name", ["upsert", "new"])
def test_an_upsert_by_another_key_is_a_change(old_realm, name):
    project = old_realm.project(name, create=True)
    run_all(project, "upsert", "a")
    package = run_all(project, "upsert", "b")
    assert package.version == 2
    assert package["t"].collect().rows() == [(2, 10), (2, 20), (9, 90)]


def test_other_rows_that_were_stored_as_unchanged_are_found(old_realm):
    project = old_realm.project("corrected")
    assert old_realm.package("corrected").status == "outdated"
    assert project.create_package("corrected")["t"].collect().equals(project["t"].collect())


def test_a_rename_and_its_reverse_are_no_change(old_realm):
    project = old_realm.project("upsert")
    project.rename_column("t", "b", "c")
    project.rename_column("t", "c", "b")
    assert old_realm.package("upsert").status == "online"
