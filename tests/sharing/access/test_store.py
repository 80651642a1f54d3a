"""One suite for every place that a hub can be in: a folder, a real S3 server and a service."""

import itertools
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from polars.testing import assert_frame_equal

from injectlab import Realm
from injectlab.errors import NotFoundError, RefusedError, StorageError
from injectlab.store.log.commit_log import Log
from injectlab.store.realm.create import hub_objects


@pytest.fixture(params=["folder", "s3"])
def objects(request, tmp_path):
    """A store for any keys. A service takes only a hub's records, as tests/service shows."""
    is_s3 = request.param == "s3"
    return hub_objects("", request.getfixturevalue("s3") if is_s3 else str(tmp_path / "hub"))


@pytest.fixture
def realm(tmp_path, hub):
    """The realm of the fixture `retail`."""
    return Realm(tmp_path / "north", hub)


@pytest.fixture
def south(tmp_path, hub):
    return Realm(tmp_path / "south", hub)


@pytest.fixture
def team(retail, south):
    project = south.project("team", create=True)
    project.inject("core")
    return project


_runs = itertools.count()
_keys = st.sampled_from(["a", "ab", "sub/1", "sub/deep/2", "é.-_x"])
_steps = st.tuples(st.sampled_from(["create", "replace", "delete"]), _keys, st.binary(max_size=9))


@settings(max_examples=12)
@given(st.lists(_steps, max_size=8))
def test_objects_behave_as_a_dict(objects, steps):
    run, model = f"run{next(_runs)}", {}
    for verb, key, value in steps:
        if verb == "create":
            assert objects.create(f"{run}/{key}", value) == (key not in model)
            model.setdefault(key, value)
        elif verb == "replace":
            objects.replace(f"{run}/{key}", value)
            model[key] = value
        else:
            objects.delete(f"{run}/{key}")
            model.pop(key, None)
        assert objects.read(f"{run}/{key}") == model.get(key)
        assert (objects.stamp(f"{run}/{key}") is None) == (key not in model)
    # An emptied folder may linger.
    assert {key.split("/")[0] for key in model} <= set(objects.names(run))
    assert set(objects.names(run)) - {"sub"} == {key for key in model if "/" not in key}


def test_a_stamp_changes_with_the_value(objects):
    objects.replace("key", b"one")
    before = objects.stamp("key")
    objects.replace("key", b"two")
    assert objects.stamp("key") != before


def test_of_racing_creators_exactly_one_wins(objects):
    with ThreadPoolExecutor(6) as pool:
        for key in map(str, range(2)):
            won = list(pool.map(objects.create, [key] * 6, [b"%d" % n for n in range(6)]))
            assert won.count(True) == 1
            assert objects.read(key) == b"%d" % won.index(True)


def test_racing_writers_lose_no_commit(objects):
    def add_five(_):
        log = Log(objects, "log", int)
        for _ in range(5):
            while True:
                number, total = log.latest() or (0, 0)
                if log.append(number + 1, total + 1):
                    break

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(add_five, range(4)))
    assert Log(objects, "log", int).latest() == (20, 20)


def test_a_package_is_injected_in_another_realm_uncopied(realm, team, south, sales):
    assert_frame_equal(team["sales"].collect(), sales)
    assert not list(south.path.rglob("*.parquet"))
    assert south.packages().select("name", "status", "consumers").rows() == [("core", "online", 1)]
    assert realm.consumers("core")["project"].to_list() == ["team"]
    assert south.verify_package("core", deep=True).ok


def test_a_pin_holds_until_refresh(retail, team, south, sales):
    team.derive("sales", net="price * qty")
    retail.load_table("sales", sales.head(1))
    assert south.package("core").status == "outdated"
    retail.create_package("core")
    assert team["sales"].collect().height == 3
    assert team.deps()["changed"].to_list() == [True]

    team.refresh()

    assert team["sales"].collect()["net"].to_list() == [5.0]


def test_descriptions_flow_down(retail, team):
    retail.describe_table("sales", description="Till receipts")
    assert "Till receipts" in team.tables()["description"]


def test_a_deletion_reaches_through_a_compound_package(retail, team, hub, tmp_path, notices):
    team.derive("sales", big="qty > SUM(qty) OVER () / 2")
    team.create_package("enriched")
    third = Realm(tmp_path / "west", hub).project("third", create=True)
    third.inject("enriched")
    assert third["sales"].collect()["big"].to_list() == [False, False, True]
    with pytest.raises(RefusedError, match="third"):
        retail.drop_table("sales")

    retail.drop_table("sales", force=True)

    assert list(third) == ["shops"]
    assert "was removed" in notices[-1]


def test_a_deleted_project_is_seen_as_deleted(realm, team, south):
    realm.delete_project("retail", force=True)
    assert list(team) == []
    assert "source project missing" in south.package("core").reason


def test_a_name_belongs_to_one_project_in_all_realms(realm, team, south, sales):
    other = south.project("other", create=True)
    other.load_table("t", sales)
    with pytest.raises(RefusedError, match="belongs to"):
        other.create_package("core")

    realm.delete_package("core", force=True)

    assert other.create_package("core").version == 2
    assert team["shops"].collect().height == 2


def test_scripts_are_shared(retail, south):
    retail.save_script("listing", [{"method": "packages"}], share=True)
    assert south.project("team", create=True).scripts()["name"].to_list() == ["listing"]
    assert "core" in str(south.run_script("listing"))


def test_clean_up_heeds_pins_from_other_realms(realm, retail, team, south, sales):
    retail.load_table("sales", sales.head(1))
    retail.create_package("core")
    realm.gc(timedelta(0))
    assert_frame_equal(team["sales"].collect(), sales)

    team.refresh()
    realm.gc(timedelta(0))

    assert south.package("core@1").status == "invalid"
    with pytest.raises(StorageError, match="collected"):
        south.package("core@1")["sales"]


def test_the_hub_is_remembered_and_no_other_is_taken(realm, retail, hub, tmp_path):
    assert (
        Realm(realm.path).packages().height == Realm(realm.path, hub + "/").packages().height == 1
    )
    with pytest.raises(RefusedError, match="left behind"):
        Realm(realm.path, tmp_path / "another")
    assert not (tmp_path / "another").exists()


def test_a_realm_can_join_a_hub_until_it_has_published(retail, hub, tmp_path):
    Realm(tmp_path / "early").project("p", create=True).load_table("t", pl.DataFrame({"x": [1]}))
    late = Realm(tmp_path / "late").project("p", create=True)
    late.load_table("t", pl.DataFrame({"x": [1]}))
    late.create_package("own")

    Realm(tmp_path / "early", hub)

    assert Realm(tmp_path / "early").package("core").status == "online"
    with pytest.raises(RefusedError):
        Realm(tmp_path / "late", hub)
    with pytest.raises(NotFoundError):
        Realm(tmp_path / "late").package("core")
