import os
import socket
from functools import partial

import polars as pl
import pytest

from injectlab import engine
from injectlab.engine import workers_of
from injectlab.errors import InputError, UnreachableError
from injectlab.notices import notify
from injectlab.store.realm.names import check_folder_name


@pytest.fixture(params=["process", "client", "address"])
def any_engine(request):
    if request.param == "process":
        return None
    client = request.getfixturevalue("dask_client")
    return client if request.param == "client" else client.scheduler.address


def test_results_errors_and_notices_come_back_in_order(any_engine, notices):
    with workers_of(any_engine) as workers:
        assert list(workers.map(repr, [3, "x", (len, [1])])) == ["3", "'x'", repr((len, [1]))]
        assert list(workers.map(repr, [])) == []
        list(workers.map(notify, ["one", "two"]))
        with pytest.raises(InputError, match="'a/b' cannot name a project"):
            list(workers.map(partial(check_folder_name, "project"), ["a", "a/b", "c/d"]))
    assert notices == ["one", "two"]


def test_equal_calls_are_each_made(dask_client):
    with workers_of(dask_client) as workers:
        assert len({*workers.map(os.urandom, [8] * 3), *workers.map(os.urandom, [8])}) == 4


def test_a_worker_without_the_folder_says_so(dask_client, tmp_path):
    with (
        workers_of(dask_client, str(tmp_path / "unmounted")) as workers,
        pytest.raises(UnreachableError, match="Mount it there"),
    ):
        list(workers.map(repr, [1]))


def test_what_is_no_engine_is_explained(monkeypatch):
    monkeypatch.setattr(engine, "CONNECT_SECONDS", 0.2)
    for wrong in (4, "dask"):
        with pytest.raises(InputError, match="tcp://host:8786"), workers_of(wrong):
            pass
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{deaf.getsockname()[1]}"
        with pytest.raises(UnreachableError, match="No Dask scheduler"), workers_of(address):
            pass


def test_deep_verification_finds_a_flipped_bit(realm, retail, any_engine):
    assert realm.verify_package("core", deep=True, engine=any_engine).ok
    path = next(p for p in realm.path.rglob("*.parquet") if "shop" in pl.read_parquet_schema(p))
    stamp, content = path.stat().st_mtime_ns, bytearray(path.read_bytes())
    content[10] ^= 1
    path.chmod(0o600)
    path.write_bytes(content)
    os.utime(path, ns=(stamp, stamp))

    assert realm.verify_package("core", engine=any_engine).ok
    problems = realm.verify_package("core", deep=True, engine=any_engine).problems
    assert problems.filter(kind="table")["name"].to_list() == ["shops"]
