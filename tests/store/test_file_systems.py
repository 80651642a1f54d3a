"""File systems that this machine may not have. tests/store/test_nfs.py uses real NFS."""

import errno
import fcntl
import os

import polars as pl
import pytest
from polars.testing import assert_frame_equal

from injectlab import Realm
from injectlab.errors import RefusedError, StorageError
from injectlab.store.access import nfs4_acl
from injectlab.store.access.users import OTHERS, group, user
from injectlab.store.backends import nfs
from injectlab.store.backends.local import Folder


def failing(code):
    def call(*_, **__):
        raise OSError(code, os.strerror(code))

    return call


@pytest.mark.parametrize("code", [errno.EPERM, errno.EOPNOTSUPP])
def test_missing_hard_links_are_named(tmp_path, monkeypatch, code):
    monkeypatch.setattr(os, "link", failing(code))
    with pytest.raises(StorageError, match="no hard links"):
        Realm.init(tmp_path / "realm")


def test_macos_flushes_the_drive_too(tmp_path, monkeypatch):
    calls = []
    monkeypatch.setattr(fcntl, "F_FULLFSYNC", 51, raising=False)
    monkeypatch.setattr(fcntl, "fcntl", lambda _, command: calls.append(command))
    monkeypatch.setattr(os, "fsync", lambda _: calls.append("fsync"))
    Folder(str(tmp_path)).create("a", b"")
    monkeypatch.setattr(fcntl, "fcntl", failing(errno.ENOTSUP))
    Folder(str(tmp_path)).create("b", b"")
    assert calls == [51, 51, "fsync", "fsync"]
    monkeypatch.setattr(fcntl, "fcntl", failing(errno.EIO))
    with pytest.raises(OSError, match="Input/output"):
        Folder(str(tmp_path)).create("c", b"")


@pytest.mark.parametrize(("kind", "is_nfs"), [("nfs4", True), ("nfs", True), ("nfsd", False)])
def test_nfs_is_found_in_the_mount_table(tmp_path, monkeypatch, sales, kind, is_nfs):
    device = tmp_path.stat().st_dev
    table = tmp_path / "mountinfo"
    table.write_text(f"33 1 {os.major(device)}:{os.minor(device)} / /a rw - {kind} host:/ rw\n")
    monkeypatch.setattr(nfs, "MOUNT_TABLE", table)
    monkeypatch.setattr(nfs, "_read_devices", nfs._read_devices.__wrapped__)
    monkeypatch.setattr(os, "O_DIRECT", 0)  # A local disk would want aligned reads.
    realm = Realm.init(tmp_path / "lab %41#é?[1]")
    project = realm.project("p", create=True)
    project.load_table("t", sales)
    project.create_package("p", memory_map=True)

    frame = realm.package("p")["t"]
    assert (b"file://" in frame.serialize()) == is_nfs
    assert frame.collect().equals(sales)


@pytest.mark.parametrize(
    "query",
    [
        lambda rows: rows,
        lambda rows: rows.select(pl.len()),
        lambda rows: rows.select("part", pl.nth(0)).head(70_000),
        lambda rows: rows.slice(59_990, 20).filter(pl.col("n") % 2 == 0),
        lambda rows: rows.filter(part=2).head(3),
        lambda rows: rows.filter(pl.col("n") < 0),
        lambda rows: rows.join(rows.select("n", twice=pl.col("n") * 2), on="n").sort("n"),
    ],
)
def test_a_linked_table_on_nfs_gives_what_polars_does(realm, tmp_path, monkeypatch, query):
    monkeypatch.setattr(nfs, "holds", lambda _: True)
    n = pl.int_range(150_000)
    rows = pl.select(n.cast(pl.String).alias("^n$"), n=n, part=n // 60_000)
    rows.write_parquet(tmp_path / "lake", partition_by="part", row_group_size=10_000)
    project = realm.project("p", create=True)
    project.link_table("t", tmp_path / "lake")
    assert_frame_equal(query(project["t"]).collect(), query(rows.lazy()).collect())


def test_nfs4_entries_are_taken_in_order(tmp_path):
    status = tmp_path.stat()
    entries = [
        nfs4_acl.Entry(1, 0, 0x2, "7"),  # Deny writing.
        nfs4_acl.Entry(0, 0, 0x23, "7"),
        nfs4_acl.Entry(0, 0x40, 0x1, "root@example.org"),  # A group, by name.
        nfs4_acl.Entry(0, 0xB, 0x1, "8"),  # Only inherited.
        nfs4_acl.Entry(0, 0, 0x20, "EVERYONE@"),
    ]
    assert nfs4_acl.granted(entries, status) == {user(7): 5, group(0): 4, OTHERS: 1}


def test_a_realm_is_refused_if_an_inherited_entry_stays(tmp_path, monkeypatch):
    monkeypatch.setattr(nfs4_acl, "load", lambda _: [nfs4_acl.Entry(0, 0xB, 0x1, "8")])
    monkeypatch.setattr(nfs4_acl, "write", lambda *_, **__: None)
    with pytest.raises(RefusedError, match="inherited"):
        Realm.init(tmp_path / "realm")
