"""Data files: sent once, checked, limited, and whole after a kill."""

import socket
import threading
import time
from contextlib import suppress
from pathlib import Path
from unittest import mock

import duckdb
import polars as pl
import pytest
from polars.testing import assert_frame_equal

from injectlab.errors import (
    AccessError,
    InjectlabError,
    RefusedError,
    StorageError,
    UnreachableError,
)
from injectlab.store.files.datafiles import hash_blocks
from injectlab.store.files.service_uploads import ServiceUploads
from injectlab.store.log.transactions import Transaction
from injectlab.store.records.base import new_id
from tests.service.using import PAY, publish_pay
from tests.support.service import RunningService


def noise(rows, seed=0):
    return pl.select(id=pl.int_range(rows), x=pl.int_range(rows).hash(seed))


def stored(service):
    return list(service.folder.glob("data/*/*"))


def wait_until(condition):
    deadline = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def test_an_interrupted_publication_resumes_with_the_next_file(service, monkeypatch):
    project = service.realm("ann").project("p", create=True)
    for name in "abc":
        project.load_table(name, PAY)
    sent, upload = [], ServiceUploads._upload

    def interrupted_once(self, file, *args):
        sent.append(file.id)
        if len(sent) == 3:
            raise KeyboardInterrupt
        upload(self, file, *args)

    monkeypatch.setattr(ServiceUploads, "_upload", interrupted_once)
    with pytest.raises(KeyboardInterrupt):
        project.create_package("core")
    assert service.realm("bob").packages().is_empty()
    assert service.request("bob", "GET", f"api/files/{stored(service)[0].parent.name}").json() == {}

    project.create_package("core")
    project.create_package("second", "b")
    assert len(sent) == 4 and len(stored(service)) == 3


@pytest.fixture
def interrupted(service, monkeypatch):
    """Ann's realm, and a project that published `kept` and then uploaded `left` in vain."""
    ann = service.realm("ann")
    project = ann.project("p", create=True)
    project.load_table("kept", PAY)
    project.load_table("left", noise(10))
    project.create_package("core", "kept")
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Transaction, "_append", mock.Mock(side_effect=KeyboardInterrupt))
        project.create_package("core", "*")
    assert len(stored(service)) == 2
    return ann, project


def test_gc_removes_uploads_that_no_version_holds(service, interrupted):
    ann, project = interrupted
    with project._open.transaction():
        assert ann.gc().summary == "Nothing to free."
    assert "would remove 1 upload" in str(ann.gc(dry_run=True))
    assert len(stored(service)) == 2

    assert "removed 1 upload" in str(ann.gc())

    assert len(stored(service)) == 1
    assert_frame_equal(service.realm("bob").package("core")["kept"].collect(), PAY)
    project.create_package("core", "*")
    assert_frame_equal(service.realm("bob").package("core")["left"].collect(), noise(10))


def test_a_publication_that_races_gc_keeps_its_files(service, interrupted, monkeypatch):
    (ann, project), remove = interrupted, ServiceUploads.remove

    def publish_first(*args):
        project.create_package("core", "*")
        remove(*args)

    monkeypatch.setattr(ServiceUploads, "remove", publish_first)
    ann.gc()
    assert_frame_equal(service.realm("bob").package("core")["left"].collect(), noise(10))


def test_a_large_table_of_many_types_is_read_by_ranges(service):
    frame = noise(700_000).with_columns(
        kind=pl.lit("a", pl.Enum(["a", "b"])),
        tag=(pl.col("id") % 3).cast(pl.String).cast(pl.Categorical),
        at=pl.col("id").cast(pl.Datetime("ms", "Europe/Oslo")),
        both=pl.struct(wide=pl.col("id").cast(pl.Int128), some=pl.concat_list("id")),
    )
    project = service.realm("ann").project("p", create=True)
    project.load_table("t", frame)
    project.derive("t", rank="ROW_NUMBER() OVER (ORDER BY id)")
    project.create_package("big")
    table = service.realm("bob").package("big")["t"]

    assert_frame_equal(table.drop("rank").collect(), frame)
    query = table.filter(pl.col("id") == 600_000).select("x", "rank")
    assert query.collect().row(0) == (frame["x"][600_000], 600_001)
    assert "SELECTION" in query.explain() and "PROJECT 2/6" in query.explain()


def test_a_frame_outlives_its_links_and_holds_no_token(service):
    publish_pay(service.realm("ann"))
    frame = service.realm("bob").package("payroll")["pay"]
    assert_frame_equal(frame.collect(), PAY)
    service.advance(minutes=16)
    assert_frame_equal(frame.collect(), PAY)
    texts = [frame.explain().encode(), frame.serialize(), service.log.read_bytes()]
    paths = [*service.place.parent.rglob("*"), *service.folder.rglob("*")]
    texts += [path.read_bytes() for path in paths if path.is_file()]
    assert not any(service.token("bob").encode() in text for text in texts)


def test_links_last_while_a_query_reads_and_its_user_may(service):
    ann, users = service.realm("ann"), ["stays", "narrowed", "revoked", "idle"]
    tokens = [service.token(user) for user in users]
    project = publish_pay(ann, share_with=users)
    project.load_table("other", noise(1))
    project.create_package("payroll", "*")
    wanted = [[path.parent.name, path.stem] for path in stored(service)]
    links = [service.request(user, "POST", "api/links", json=wanted).json() for user in users]

    def statuses(file, count):
        return [service.request(None, "GET", own[file]).status for own in links[:count]]

    for _ in range(2):
        service.advance(minutes=8)
        assert statuses(0, 3) == [200] * 3
    assert statuses(1, 4) == [200, 200, 200, 403]
    ann.share_package("payroll", ["stays", "revoked"])
    service.accounts.revoke("revoked")
    assert statuses(1, 3) == [200, 403, 403]
    assert not any(token in str(links) for token in tokens)


def test_a_query_whose_links_have_lapsed_says_what_to_do(service, monkeypatch):
    publish_pay(service.realm("ann"))
    bob, links = service.realm("bob"), ServiceUploads.links
    frame, work = bob.package("payroll")["pay"], bob.project("work", create=True)

    def then_pause(*arguments):
        found = links(*arguments)
        service.advance(minutes=16)
        return found

    with monkeypatch.context() as patch:
        patch.setattr(ServiceUploads, "links", then_pause)
        with pytest.raises(PermissionError, match=r"paused for too long.*Run it again"):
            frame.collect()
        with pytest.raises(AccessError, match=r"^The query's links.*--link-lifetime\.$"):
            work.load_table("copy", frame)
    assert_frame_equal(frame.collect(), PAY)


def test_an_upload_with_other_bytes_is_not_kept(service):
    path = f"api/files/{new_id()}/{new_id()}?size=4&mtime=1&hash={hash_blocks([b'good'])}"
    statuses = [service.request("ann", "PUT", path, body=b).status for b in (b"evil", b"go")]
    assert statuses == [400, 400] and not stored(service)
    assert service.request("ann", "PUT", path, body=b"good").status == 200
    wait_until(lambda: not list(service.folder.glob("incoming/*")))


def test_a_damaged_copy_is_not_read_and_doctor_sends_it_again(service):
    ann, bob = service.realm("ann"), service.realm("bob")
    publish_pay(ann)
    (copy,) = stored(service)
    copy.write_bytes(bytes(copy.stat().st_size))
    with pytest.raises(StorageError, match="hash"):
        bob.package("payroll")["pay"]

    ann.doctor()

    assert_frame_equal(bob.package("payroll")["pay"].collect(), PAY)


def test_each_user_has_a_quota_and_can_get_back_under_it(tmp_path):
    with RunningService(tmp_path, "--quota", "4MB") as service:
        ann, bob = (service.realm(user).project("p", create=True) for user in ("ann", "bob"))
        for project, name in ((ann, "first"), (bob, "bobs")):
            project.load_table("t", noise(200_000))
            project.create_package(name)
        ann.load_table("u", noise(200_000, seed=1))
        ann.load_table("small", PAY)
        for tables in ("u", ["small", "u"]):
            with pytest.raises(RefusedError, match=r"quota of 4(\.0)? MB"):
                ann.create_package("second", tables)
        assert len(stored(service)) == 2

        ann.drop_table("t", force=True)
        service.realm("ann").gc(0)

        assert ann.create_package("second", "u").status == "online"


@pytest.mark.parametrize("end", ["client", "service"])
def test_half_an_upload_is_never_seen_and_is_cleared(service, end):
    head = (
        f"PUT /api/files/{new_id()}/{new_id()}?size=4000000&mtime=1&hash=x HTTP/1.1\r\n"
        f"Host: hub\r\nAuthorization: Bearer {service.token('ann')}\r\n"
        "Content-Length: 4000000\r\n\r\n"
    )
    with socket.create_connection(("127.0.0.1", service.port)) as connection:
        connection.sendall(head.encode() + bytes(2_000_000))
        wait_until(lambda: list(service.folder.glob("incoming/*")))
        if end == "service":
            service.kill(), service.start()
    wait_until(lambda: not list(service.folder.glob("incoming/*")))
    assert not stored(service)


def test_a_killed_service_loses_no_acknowledged_version(service):
    project, bob = service.realm("ann").project("p", create=True), service.realm("bob")
    acknowledged, seed = {}, 0
    for delay in (0.25, 0.4, 0.55):
        (killer := threading.Timer(delay, service.kill)).start()
        with suppress(InjectlabError):
            while True:
                project.load_table("t", noise(20_000, seed := seed + 1))
                acknowledged[project.create_package("core").version] = seed
        killer.join()
        service.start()
        for number, made_with in acknowledged.items():
            assert_frame_equal(
                bob.package(f"core@{number}")["t"].collect(), noise(20_000, made_with)
            )
        assert set(bob.packages()["status"]) <= {"online", "outdated"}
    assert_frame_equal(project.create_package("core")["t"].collect(), project["t"].collect())
    assert bob.verify_package("core", deep=True).ok and service.realm("ann").doctor().ok


def test_while_the_service_is_down_local_and_cached_tables_work(service):
    publish_pay(service.realm("ann"))
    bob = service.realm("bob")
    bob.realm_settings(cache="1MB")
    work = bob.project("work", create=True)
    work.inject("payroll")
    work["pay"]
    service.kill()

    work = service.realm("bob").project("work")
    work.load_table("own", PAY)
    assert_frame_equal(work["pay"].collect(), PAY)
    assert "unknown" in work.deps()["reason"][0]
    with pytest.raises(UnreachableError, match="refused"):
        bob.packages()


def test_attached_files_and_duckdb_read_local_copies(service, tmp_path):
    project = publish_pay(service.realm("ann"))
    (tmp_path / "model.bin").write_bytes(b"weights")
    project.attach_file("model", tmp_path / "model.bin")
    project.create_package("payroll", files="model")
    package = service.realm("bob").package("payroll")

    assert Path(package.file("model")).read_bytes() == b"weights"
    with duckdb.connect() as database:
        database.execute(package.duckdb_views())
        assert_frame_equal(database.sql("FROM pay").pl(), PAY)


@pytest.mark.parametrize("audience", ["*", "ann"])
def test_a_table_linked_to_a_disk_is_refused(service, tmp_path, audience):
    PAY.write_parquet(tmp_path / "pay.parquet")
    project = service.realm("ann").project("p", create=True)
    project.link_table("pay", tmp_path / "pay.parquet")
    with pytest.raises(RefusedError, match=r"cannot reach this disk.*Leave the table out"):
        project.create_package("payroll", share_with=audience)
