import sys

import polars as pl
import pytest

from injectlab.errors import InputError, RefusedError
from injectlab.store.records.components import StoredComponent
from tests.flows.chains.samples import ORDERS, saved

DEFINITIONS = """
[mapper.label]
description = "Adds each region's manager."
tables = ["regions"]
sql = "select id, boss from input join regions using (region) order by id"

[chain.clean]
steps = [{ run_mapper = "label" }]
"""
LABELLED = [(1, "N"), (3, "N")]


@pytest.fixture
def consumer(realm, project):
    project.load_table("regions", pl.DataFrame({"region": ["north"], "boss": ["N"]}))
    project.add_components(DEFINITIONS)
    project.create_package("kit")
    return realm.project("consumer", create=True)


def test_components_travel_with_their_tables(consumer):
    consumer.inject("kit")
    assert consumer.run_chain("clean", ORDERS).collect().rows() == LABELLED
    assert consumer.components().sort("name", descending=True).rows() == [
        ("label", "mapper", "injected", "kit", "Adds each region's manager.", None),
        ("clean", "chain", "injected", "kit", None, None),
    ]
    with pytest.raises(RefusedError, match="read-only"):
        consumer.add_components("[chain.clean]")
    with pytest.raises(RefusedError, match="read-only"):
        consumer.drop_component("clean")


def test_the_consumers_own_names_change_nothing_in_them(consumer):
    consumer.load_table("regions", pl.DataFrame({"region": ["north"], "boss": ["private"]}))
    consumer.add_components('[mapper.label]\nselect = ["id"]')
    consumer.inject("kit", prefix="kit_")
    assert consumer.run_chain("kit_clean", ORDERS).collect().rows() == LABELLED


def test_they_follow_a_renamed_table_and_column(consumer):
    consumer.inject("kit")
    consumer.rename_table("regions", "areas")
    consumer.rename_column("areas", "boss", "manager")
    assert consumer.run_chain("clean", ORDERS).collect().rows() == LABELLED


def test_a_record_reaches_only_what_it_declares(project):
    project.load_table("secret", ORDERS)
    definition = '{"kind": "mapper", "tables": ["secret"], "sql": "select * from secret"}'
    project._open.change(lambda draft: draft.put(StoredComponent(name="m", definition=definition)))
    with pytest.raises(InputError, match="No table"):
        project.run_chain("m")


def test_consumers_keep_their_version_until_they_refresh(project, consumer):
    consumer.inject("kit")
    project.add_components(DEFINITIONS)
    assert project.create_package("kit").version == 1
    project.add_components('[mapper.label]\nselect = ["id"]')
    assert project.create_package("kit").version == 2
    assert consumer.run_chain("clean", ORDERS).collect().rows() == LABELLED
    consumer.refresh()
    assert consumer.run_chain("clean", ORDERS).collect().columns == ["id"]


def test_a_chain_on_injected_parts_travels_on(realm, consumer):
    consumer.inject("kit", prefix="kit_")
    consumer.add_components('[chain.mine]\nsteps = [{ run_chain = "kit_clean" }]')
    consumer.create_package("more")
    third = realm.project("third", create=True)
    third.inject("more", prefix="m_")
    assert third.run_chain("m_mine", ORDERS).collect().rows() == LABELLED


def test_a_package_of_components_alone(realm, project):
    project.add_components('[mapper.ids]\nselect = ["id"]')
    project.create_package("parts")
    other = realm.project("other", create=True)
    other.inject("parts")
    assert other.run_chain("ids", ORDERS).collect().columns == ["id"]


def test_listing_showing_and_dropping(project):
    outcome = project.add_components('[chain.c]\nsteps = [{ run_mapper = "later" }]')
    assert 'No mapper "later"' in outcome.notes[0]
    assert 'No mapper "later"' in project.components().item(0, "problem")
    later = {"mapper": {"later": {"sort": {"b": "desc", "a": "asc"}}}}
    project.add_components(later)
    assert project.show_component("later") == later
    assert "normalize_dates" in project.components(built_in=True).get_column("name")
    with pytest.raises(RefusedError, match='called by "c"'):
        project.drop_component("later")
    project.drop_component("c")
    project.drop_component("later")
    assert project.components().is_empty()


PLUGIN = """
import polars as pl

def words(file, *, least):
    return pl.DataFrame({"word": [w for w in file.read().decode().split() if len(w) >= least]})

def shout(frame):
    return frame.select(pl.col("word").str.to_uppercase())

def sentence(frame, file):
    file.write(" ".join(frame.collect()["word"]).encode())
"""
ENTRY_POINTS = """
[injectlab.parsers]
words = chain_plugin:words
[injectlab.mappers]
shout = chain_plugin:shout
[injectlab.serializers]
sentence = chain_plugin:sentence
"""


def test_python_components_come_from_installed_entry_points(project, monkeypatch, tmp_path):
    project.add_components("""
        [parser.p]
        entry_point = "words"
        parameters = { least = 2 }
        [mapper.m]
        entry_point = "shout"
        [serializer.s]
        entry_point = "sentence"
        [chain.c]
        steps = [{ run_parser = "p" }, { run_mapper = "m" }, { run_serializer = "s" }]
    """)
    with pytest.raises(InputError, match="install the library"):
        project.run_chain("c", b"a quiet word")
    saved("site/chain_plugin.py", PLUGIN)
    saved("site/chain_plugin-1.dist-info/METADATA", "Name: chain-plugin\nVersion: 1\n")
    saved("site/chain_plugin-1.dist-info/entry_points.txt", ENTRY_POINTS)
    monkeypatch.syspath_prepend(tmp_path / "work" / "site")
    project.run_chain("c", b"a quiet word", output="out.txt")
    assert (tmp_path / "work" / "out.txt").read_text() == "QUIET WORD"
    with pytest.raises(InputError, match='step 1 .*"words" failed with UnicodeDecodeError'):
        project.run_chain("c", b"\xff")


def test_an_entry_point_is_never_a_module_path(project):
    project.add_components('[mapper.m]\nentry_point = "this:s"')
    with pytest.raises(InputError, match="No entry point"):
        project.run_chain("m", ORDERS)
    assert "this" not in sys.modules
