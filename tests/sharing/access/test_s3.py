"""What is particular to an S3 hub: uploads, the cache, and a server that is down."""

import pickle
import shutil
from collections import Counter

import polars as pl
import pytest
from polars.testing import assert_frame_equal

from injectlab import Realm
from injectlab.errors import InputError, RefusedError, StorageError, UnreachableError
from injectlab.store.backends import s3 as bucket
from injectlab.store.files import cache
from tests.support.s3 import free_ports


@pytest.fixture
def realm(tmp_path, s3):
    return Realm(tmp_path / "north", s3)


@pytest.fixture
def south(tmp_path, s3):
    return Realm(tmp_path / "south", s3)


@pytest.fixture
def team(retail, south, sales):
    project = south.project("team", create=True)
    project.inject("core")
    project.load_table("own", sales)
    return project


@pytest.fixture
def store(s3_server, s3):
    return s3_server.store(s3)


@pytest.fixture
def requests(monkeypatch):
    """Counts what is asked of the real server, by the client's method."""
    counts, connect = Counter(), bucket.Bucket._client

    class Counting:
        def __init__(self, client):
            self.client = client

        def __getattr__(self, method):
            counts[method] += 1
            return getattr(self.client, method)

    monkeypatch.setattr(bucket.Bucket, "_client", lambda *given: Counting(connect(*given)))
    return counts


def uploaded(store):
    return {e["path"]: e for e in store.list("data").collect() if e["path"].endswith(".parquet")}


def cached(tmp_path):
    return list((tmp_path / "cache").rglob("*.parquet"))


def test_consumers_scan_the_bucket_with_push_down(realm, team, s3):
    shutil.rmtree(realm.path)
    query = team["sales"].filter(pl.col("id") == 2).select("qty")

    assert query.collect().item() == 10
    plan = query.explain()
    assert s3 in plan and "PROJECT 2/3" in plan and "SELECTION" in plan
    assert b"test-secret" not in query.serialize()


def test_each_file_is_uploaded_once_and_an_upload_resumes(realm, sales, store, monkeypatch):
    project = realm.project("retail", create=True)
    for name in "abc":
        project.load_table(name, sales)
    project.load_table("unpublished", sales)
    sent, upload = [], bucket.Bucket.upload

    def interrupted_once(self, key, path):
        sent.append(key)
        if len(sent) == 3:
            raise KeyboardInterrupt
        return upload(self, key, path)

    monkeypatch.setattr(bucket.Bucket, "upload", interrupted_once)
    with pytest.raises(KeyboardInterrupt):
        project.create_package("core", list("abc"))
    assert realm.packages().is_empty()

    assert project.create_package("core", list("abc")).version == 1
    project.load_table("a", sales, mode="append")
    project.create_package("core")
    project.create_package("second", "b")

    assert len(uploaded(store)) == 4
    assert len(sent) == 5


def test_a_package_that_is_not_pushed_uploads_nothing(realm, south, sales, store):
    project = realm.project("retail", create=True)
    project.load_table("sales", sales)
    project.create_package("core", push=False)
    assert not uploaded(store)

    project.create_package("core", push=True)

    assert_frame_equal(south.package("core@1")["sales"].collect(), sales)


def test_files_can_be_checked_in_another_process(team, south):
    (file,) = south.package("core").record.tables[0].files
    source = south.package("core").state.source
    reach = pickle.loads(pickle.dumps(south._store.locator))
    assert reach.find_damage(file, {source.id: source}, deep=True) is None


def test_a_large_file_goes_up_in_parts(realm, south):
    frame = pl.select(x=pl.int_range(1_000_000).hash(1))
    project = realm.project("big", create=True)
    project.load_table("t", frame)
    project.create_package("big")
    assert_frame_equal(south.package("big")["t"].collect(), frame)


def test_deleted_data_leaves_the_bucket(realm, retail, store):
    retail.drop_table("sales")
    assert len(uploaded(store)) == 1
    realm.delete_project("retail")
    assert store.list("data").collect() == []


def test_an_object_that_was_written_to_is_not_read(team, south, store):
    key = max(uploaded(store).values(), key=lambda entry: entry["size"])["path"]
    data = bytearray(store.get(key).bytes())
    data[20] ^= 1
    store.put(key, bytes(data))

    with pytest.raises(StorageError, match="hash"):
        team["sales"]
    assert south.package("core").status == "invalid"
    store.delete(key)
    assert "is missing" in south.package("core").reason


def test_an_audience_is_refused(retail):
    with pytest.raises(RefusedError, match="keys of the hub"):
        retail.create_package("core", share_with=[])


def test_the_cache_keeps_within_its_cap(team, south, store, tmp_path, monkeypatch, sales):
    south.realm_settings(cache=max(entry["size"] for entry in uploaded(store).values()))
    assert not cached(tmp_path)

    held = team["sales"]
    assert "s3://" in team["shops"].explain()  # What was just taken does not make way.
    assert "s3://" not in held.explain()
    assert_frame_equal(held.collect(), sales)

    monkeypatch.setattr(cache, "IN_USE_SECONDS", -1)
    assert "s3://" not in team["shops"].explain()
    assert len(cached(tmp_path)) == 1
    south.realm_settings(cache=0)
    assert not cached(tmp_path)
    with pytest.raises(InputError):
        south.realm_settings(cache="plenty")


def test_a_damaged_copy_is_fetched_again(team, south, tmp_path, sales):
    south.realm_settings(cache="1MB")
    team["sales"]
    (copy,) = cached(tmp_path)
    copy.write_bytes(bytes(copy.stat().st_size))
    assert_frame_equal(team["sales"].collect(), sales)


def test_while_the_hub_is_down_each_command_fails_once(requests, team, south, monkeypatch, sales):
    south.realm_settings(cache="1MB")
    team["sales"]
    monkeypatch.setenv("AWS_ENDPOINT_URL", f"http://127.0.0.1:{free_ports(1)[0]}")
    requests.clear()

    reopened = Realm(south.path).project("team")
    assert requests.total() == 1
    assert_frame_equal(reopened["own"].collect(), sales)
    assert requests.total() == 1
    assert_frame_equal(reopened["sales"].collect(), sales)
    assert list(reopened) == ["sales", "shops", "own"]
    assert "unknown" in reopened.deps()["reason"][0]
    assert requests.total() == 4
    for attempt in (lambda: reopened["shops"], lambda: reopened.create_package("more")):
        with pytest.raises(UnreachableError):
            attempt()


def test_a_silent_hub_is_given_up_on(monkeypatch, s3_server, retail, tmp_path, s3):
    monkeypatch.setattr(bucket, "_QUICK_TIMEOUT", "2s")
    package = Realm(tmp_path / "south", s3).package("core")
    with s3_server.frozen():
        assert package.status == "unknown"
    assert package.status == "online"


def test_wrong_keys_are_named(retail, realm, monkeypatch):
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "wrong")
    with pytest.raises(UnreachableError, match="AWS_SECRET_ACCESS_KEY"):
        Realm(realm.path).package("core")


def test_requests_do_not_grow_with_tables(requests, realm, south, sales):
    costs = []
    for tables in (1, 12):
        source = realm.project(f"source{tables}", create=True)
        for number in range(tables):
            source.load_table(f"t{number}", sales)
        source.create_package(f"p{tables}")
        team = south.project(f"team{tables}", create=True)
        requests.clear()
        team.inject(f"p{tables}")
        team.tables(), team.deps(), team["t0"], south.package(f"p{tables}").status
        costs.append(requests.total())
    assert costs[1] <= costs[0]
