"""What a reader gets of a package whose owner has yet to follow an erasure at its origin."""

import json

import polars as pl
import pytest

from injectlab import RefusedError
from injectlab.server.views import view
from injectlab.sharing.packages.schema_drift import _profile_tables


@pytest.fixture
def source(service):
    """Ann's project. Cat has published its people twice, both as they are and by a query."""
    source = service.realm("ann").project("source", create=True)
    middle = service.realm("cat").project("middle", create=True)
    for town, take in {"Leeds": middle.inject, "Hove": middle.refresh}.items():
        source.load_table("people", pl.DataFrame({"who": ["Ada", "Zeno"], "town": town}), key="who")
        source.create_package("core")
        take("core")
        middle.derive_table("towns", "SELECT who, town FROM people", key="who")
        middle.create_package("copied", tables="people")
        middle.create_package("derived", tables="towns")
    middle.load_table("own", pl.DataFrame({"n": [1]}))
    middle.create_package("copied", tables="own")  # Only its earlier versions have the people.
    return source


def test_no_comparison_of_versions_keeps_the_erased_rows(service, source):
    bob = service.realm("bob")

    def stamps():
        pages = (view(bob, "package", {"ref": name}) for name in ("copied", "derived"))
        return {json.loads(page)["stamp"] for page in pages}

    def changed(name, table):
        return bob.diff(f"{name}@1", f"{name}@2", table=table).collect()["who"].to_list()

    before = stamps()
    assert changed("copied", "people") == changed("derived", "towns") == ["Ada", "Zeno"]
    assert stamps() == before
    source.erase("people", "who = 'Zeno'")
    assert stamps().isdisjoint(before)  # So an open tab drops its comparison.
    assert changed("copied", "people") == ["Ada"]
    with pytest.raises(RefusedError, match='waits for project "middle"'):
        changed("derived", "towns")
    service.realm("cat").project("middle")
    assert changed("derived", "towns") == ["Ada"]


def test_a_distribution_sends_no_erased_rows(service, source):
    bob = service.realm("bob")
    client = bob.project("client", create=True)
    client.define_dataset("towns", {"who": pl.String}, key=["who"])
    client.set_output_stage("derived@latest")
    source.erase("people", "who = 'Zeno'")
    with service.signed_in("bob"):
        assert 'waits for project "middle"' in str(bob.distribute())
        service.realm("cat").project("middle")
        assert bob.distribute().ok
    assert client["towns"].collect().rows() == [("Ada",)]


def test_nothing_samples_or_copies_a_table_that_waits(service, source):
    bob = service.realm("bob")
    reader = bob.project("reader", create=True)
    reader.inject("derived")
    source.erase("people", "who = 'Zeno'")
    versions = [bob.package(f"derived@{number}").incoming() for number in (1, 2)]

    assert not _profile_tables(bob._store, *versions)
    for copy in (
        lambda: reader.derive_table("copy", "SELECT * FROM towns"),
        lambda: reader.derive("towns", echo="who"),
    ):
        with pytest.raises(RefusedError, match='waits for project "middle"'):
            copy()
    service.realm("cat").project("middle")
    assert _profile_tables(bob._store, *(bob.package(f"derived@{n}").incoming() for n in (1, 2)))
