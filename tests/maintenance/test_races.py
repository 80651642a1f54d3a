"""A clean-up with no grace, racing other processes."""

import random
import time
from collections import Counter
from contextlib import suppress

import polars as pl
import pytest

import injectlab
from injectlab.errors import RefusedError, StorageError
from injectlab.store.files import chunking
from tests.maintenance.helpers import NONE, collected, mark, parquet_files, publish, rows
from tests.maintenance.processes import child

ROUNDS = 1000


def consume(pipe, path, name):
    """Do as told after a pause; then, once the clean-up has ended, say what can be read."""
    project = injectlab.Realm(path).project(name, create=True)
    while True:
        pause, ref = pipe.recv()
        time.sleep(pause)
        try:
            project.inject(ref) if ref else project.refresh("p")
            pipe.send(True)
        except (RefusedError, StorageError):
            pipe.send(False)
        pipe.recv()
        pipe.send(mark(project["t"]) if project.input_packages else None)
        if ref:
            project.detach_all_tables()


@pytest.mark.timeout(900)
def test_gc_racing_inject_and_refresh(realm, monkeypatch):
    """Each round publishes a version and collects the one before, just as two others pin that.

    Each of the two starts later after it has pinned the old version, and earlier after it has not.
    So on any machine they keep arriving at the moment when the race is decided.
    """
    chance, outcomes, took, lateness = random.Random(7), Counter(), 0.01, Counter()
    monkeypatch.setenv("JUPYTERHUB_USER", "steward")  # So that gc looks at this project alone.
    steward = injectlab.Realm(realm.path)
    source = steward.project("source", create=True)
    publish(source, 1)
    realm.project("refresher", create=True).inject("p")
    with (
        child(consume, realm.path, "injector") as (_, injector),
        child(consume, realm.path, f"{realm.as_json()['user']}/refresher") as (_, refresher),
    ):
        pinned = 1
        for old in range(1, ROUNDS + 1):
            source.load_table("t", rows(old + 1))
            refs = {refresher: None, injector: f"p@{old}"}
            pauses = {pipe: took * (lateness[pipe] + chance.uniform(0, 0.5)) for pipe in refs}
            head_start = max(0, -min(pauses.values()))
            for pipe, ref in refs.items():
                pipe.send((pauses[pipe] + head_start, ref))
            time.sleep(head_start)
            start = time.monotonic()
            source.create_package("p")
            steward.gc(NONE)
            took = 0.9 * took + 0.1 * (time.monotonic() - start)

            is_injected, is_refreshed = injector.recv(), refresher.recv()
            injector.send("read"), refresher.send("read")
            assert injector.recv() == (old if is_injected else None)
            before, pinned = pinned, refresher.recv()
            assert pinned in ((old, old + 1) if is_refreshed else (before,))
            lateness[refresher] += 0.02 if pinned == old else -0.02
            if old not in (before, pinned):  # Otherwise the refresher's pin kept the version.
                lateness[injector] += 0.02 if is_injected else -0.02
            outcomes["injected" if is_injected else "injection refused"] += 1
            outcomes[f"refreshed to {pinned - old:+}" if is_refreshed else "refresh refused"] += 1
    print(dict(outcomes))
    assert outcomes["injected"] > 20 and outcomes["injection refused"] > 20
    assert len(collected(realm)) > ROUNDS - 10


def append(pipe, path, marks):
    project = injectlab.Realm(path).project("source")
    for number in marks:
        project.load_table("log", rows(number, 1), mode="append")
    pipe.send("done")


def test_gc_racing_appends_and_their_compaction(realm):
    source = realm.project("source", create=True)
    with (
        child(append, realm.path, range(40)) as (_, first),
        child(append, realm.path, range(40, 80)) as (_, second),
    ):
        while not (first.poll() and second.poll()):
            realm.gc(NONE)
        assert first.recv() == second.recv() == "done"
    realm.gc(NONE)
    assert sorted(source["log"].collect()["mark"]) == list(range(80))
    assert len(parquet_files(realm)) <= 13


def change_own_rows(pipe, path, own):
    """Each writer has ten ids of its own, in a table of several files that both keep sharing."""
    chunking.MAX_FILE_ROWS = 8
    project = injectlab.Realm(path).project("source")
    first, others = own * 10, f"id BETWEEN {own * 10} AND {own * 10 + 9}"

    def reload():
        with project.transaction():
            now = project["t"].select("id", "n").collect()
            project.load_table("t", now.with_columns(pl.col("n") + (pl.col("id") == first + 1)))

    for number in range(8):
        for change in (
            lambda: project.update_rows("t", others, n="n + 1"),
            reload,
            lambda number=number: project.delete_rows("t", f"id = {first + 2 + number}"),
        ):
            for _attempt in range(50):
                with suppress(RefusedError, StorageError, OSError):  # Its files were collected.
                    change()
                    break
    pipe.send("done")


def test_gc_racing_changes_that_share_files(realm, monkeypatch):
    monkeypatch.setattr(chunking, "MAX_FILE_ROWS", 8)
    source = realm.project("source", create=True)
    source.load_table("t", pl.DataFrame({"id": range(40), "n": 0}), key="id")
    source.derive("t", twice="n * 2")
    source.create_package("p")
    with (
        child(change_own_rows, realm.path, 0) as (_, first),
        child(change_own_rows, realm.path, 2) as (_, second),
    ):
        while not (first.poll() and second.poll()):
            realm.gc(NONE)
        assert first.recv() == second.recv() == "done"
    realm.gc(NONE)
    changed = {0: 8, 1: 16, 20: 8, 21: 16}
    left = [id_ for id_ in range(40) if id_ in changed or id_ // 10 % 2]
    assert source["t"].collect().rows() == [
        (i, changed.get(i, 0), 2 * changed.get(i, 0)) for i in left
    ]
    assert realm.package("p")["t"].collect()["n"].to_list() == [0] * 40
    assert realm.doctor().ok
