"""Two hosts on one NFS export, with default mount options. `make test-nfs` runs these."""

import itertools
import os
import re
import subprocess
import sys
from contextlib import chdir, nullcontext, suppress
from functools import partial
from pathlib import Path

import polars as pl
import pytest

from injectlab import Realm
from injectlab.errors import AccessError, InputError, NotFoundError, RefusedError, StorageError
from injectlab.store.backends.local import Folder
from injectlab.store.files.datafiles import DataFolder
from injectlab.store.log import transactions
from injectlab.store.realm.change_token import change_token
from tests.maintenance.helpers import NONE, before_call, mark, publish, rows
from tests.maintenance.processes import child, die_at_step, drain
from tests.support.accounts import NFS_MOUNTS, public_folder
from tests.support.deletion_vectors import WITH_VECTORS, add_vectors
from tests.support.needs import program
from tests.support.traces import traces

pytestmark = pytest.mark.skipif(not NFS_MOUNTS, reason="make test-nfs runs it")


@pytest.fixture
def paths():
    """One new path, as each host sees it. Its name would mean something else in a URL."""
    with public_folder(NFS_MOUNTS[0]) as folder:
        yield [Path(mount, folder.name, "lab %41#é?[1]") for mount in NFS_MOUNTS]


@pytest.fixture
def hosts(paths):
    return Realm.init(paths[0]), Realm(paths[1])


@pytest.fixture
def shared(people, lab_folder):
    Realm.init(lab_folder / "realm", shared=True)
    for person in (people.alice, people.bob, people.carol):
        person("realm = Realm(folder / 'realm')\nmine = realm.project('work', create=True)")
    people.alice("mine.load_table('t', pl.select(x=pl.int_range(400_000)))")


def test_the_mounts_cache_apart(paths):
    """Otherwise the tests below would show nothing."""
    assert not paths[1].exists()
    paths[0].touch()
    assert not paths[1].exists()


def test_each_publication_is_seen_at_once(hosts):
    near, far = hosts
    with pytest.raises(NotFoundError):
        far.project("source")
    with pytest.raises(NotFoundError):
        far.package("p")
    publish(source := near.project("source", create=True), 0)
    (team := far.project("team", create=True)).inject("p")
    for number in range(1, 11):  # Enough for the logs' hints to be replaced.
        token = change_token(far._store)
        publish(source, number)
        assert change_token(far._store) != token
        team.refresh()
        assert mark(team["t"]) == mark(far.project("source")["t"]) == number
        assert near.consumers("p")["version"].to_list() == [number + 1]
    source.drop_table("t", force=True)
    assert list(team) == []
    assert far.doctor().details.rows() == []


def test_a_load_is_compared_with_the_present_state(hosts, paths, monkeypatch):
    """A load's lease changes the project's folder, and so Linux happens to look at its log again.

    Nothing promises that, and a load also runs if it gets no lease. So this one takes none.
    """
    monkeypatch.setattr(transactions, "lease", nullcontext)
    (near := hosts[0].project("p", create=True)).load_table("t", rows(1))
    far = hosts[1].project("p")
    log = next(paths[1].glob("projects/*/p/log"))
    assert mark(far["t"]) == 1
    following = log / str(far._open.head().revision + 1)
    near.load_table("t", rows(2))
    assert not following.exists(), "the second host's cache should be stale"
    far.load_table("t", rows(1))
    assert mark(near["t"]) == 1


def test_a_file_that_was_seen_half_written_is_not_damaged(hosts, monkeypatch):
    near, far = hosts[0].project("p", create=True), hosts[1].project("p")
    before_call(monkeypatch, pl.LazyFrame, "sink_parquet", hosts[1].usage)
    near.load_table("t", rows(1))
    assert mark(far["t"]) == 1


@pytest.mark.parametrize("name", ["in/a.csv", "in", "in/*.csv"])
def test_a_source_file_is_loaded_as_it_is_now(hosts, paths, name):
    near, far = hosts[0].project("p", create=True), hosts[1].project("p")
    written, seen = (path / "in/a.csv" for path in paths)
    written.parent.mkdir()
    written.write_text("n\n1\n")
    near.load_table("t", written)
    assert seen.stat().st_size == 4
    written.write_text("n\n1\n2\n")
    with chdir(paths[1]):
        far.load_table("t", name, mode="append")
    assert near["t"].collect()["n"].to_list() == [1, 1, 2]


def test_a_new_source_file_is_found(hosts, paths):
    project = hosts[1].project("p", create=True)
    for command in (project.load_table, project.link_table):
        near, far = (path / f"{command.__name__}.parquet" for path in paths)
        assert not far.exists()
        rows(1).write_parquet(near)
        command(far.stem, far)
        assert mark(project[far.stem]) == 1


def replace_often(pipe, path):
    for number in range(1, 61):
        Folder(str(path)).replace("key", b"%d" % number, durable=False)
    pipe.send("done")


def test_a_record_can_be_read_while_it_is_replaced(paths):
    Folder(str(paths[0])).replace("key", b"0")
    seen = []
    with child(replace_often, paths[0]) as (_, pipe):
        while not pipe.poll():
            seen.append(int(Folder(str(paths[1])).read("key")))
        assert pipe.recv() == "done"
    assert seen == sorted(seen)
    assert Folder(str(paths[1])).read("key") == b"60"


def append(pipe, path, marks):
    project = Realm(path).project("source")
    for number in marks:
        project.load_table("log", rows(number, 1), mode="append")
    pipe.send("done")


def test_racing_hosts_and_gc_lose_no_row(hosts, paths):
    source = hosts[0].project("source", create=True)
    with (
        child(append, paths[0], range(8)) as (_, first),
        child(append, paths[1], range(8, 16)) as (_, second),
    ):
        for host in itertools.cycle(hosts):
            if first.poll() and second.poll():
                break
            host.gc(NONE)
        assert first.recv() == second.recv() == "done"
    assert sorted(source["log"].collect()["mark"]) == list(range(16))


def test_gc_sees_a_pin_from_the_other_host(hosts):
    near, far = hosts
    publish(near.project("source", create=True), 1, 2, 3)
    assert near.consumers("p").is_empty()
    assert mark(far.package("p@2")["t"]) == 2
    (team := far.project("team", create=True)).inject("p@1")
    near.gc(NONE)
    assert mark(team["t"]) == 1
    with pytest.raises(RefusedError):
        far.project("late", create=True).inject("p@2")


def test_an_erasure_is_seen_at_once(hosts):
    near, far = hosts
    publish(source := near.project("source", create=True), 1, 2)
    (team := far.project("team", create=True)).inject("p@1")
    assert team["t"].collect().height == far.package("p")["t"].collect().height == 3
    source.erase("t", "id = 1")
    for frame in (team["t"], far.package("p")["t"], far.project("source")["t"]):
        assert frame.collect()["id"].to_list() == [0, 2]


def test_an_erasure_leaves_no_trace_while_the_other_host_writes(hosts, paths):
    near, far = hosts
    source, team = near.project("source", create=True), far.project("team", create=True)
    source.load_table("t", pl.DataFrame({"id": [1, 2], "name": ["ann", "zygmunt"]}), key="id")
    checksum = source.create_package("p", memory_map=True).record.tables[0].base.files[0].hash
    team.inject("p")
    team.derive("t", echo="name")
    team.derive_table("copy", "SELECT name FROM t")
    held = [project["t"] for project in (source, team, far.project("source"))]
    assert [frame.collect().height for frame in held] == [2, 2, 2]

    with child(append, paths[1], range(6)) as (_, pipe):
        source.erase("t", "id = 2")
        assert pipe.recv() == "done"

    assert team["copy"].collect().rows() == [("ann",)]
    assert sorted(source["log"].collect()["mark"]) == list(range(6))
    assert not traces("zygmunt", *paths) + traces(checksum, *paths)
    assert far.doctor(dry_run=True).details.rows() == []


def publish_until_step(pipe, path, step):
    source = Realm(path).project("source")
    die_at_step(step)
    source.create_package("p")
    pipe.send("done")


def test_a_publisher_killed_at_any_step_leaves_a_whole_version(hosts, paths):
    near = hosts[0]
    publish(near.project("source", create=True), 0)
    for step in itertools.count(1):
        near.project("source").load_table("t", rows(step))
        shown = mark(near.package("p")["t"])
        with child(publish_until_step, paths[1], step) as (process, pipe):
            is_done = list(drain(pipe))
            process.join()
            assert process.exitcode == (0 if is_done else -9)
        assert mark(near.package("p")["t"]) in (step, None if is_done else shown)
        if is_done:
            break
    assert step > 5
    near.gc(NONE)
    assert near.doctor(dry_run=True).details.rows() == []


READ_EVERYTHING = """
import sys, injectlab, polars as pl
project = injectlab.Realm(sys.argv[1]).project("reader", create=True)
project.inject("p")
project.link_table("linked", sys.argv[2] + "/x.parquet")
for kind in ("parquet", "arrow"):
    project.load_table(kind, f"{sys.argv[2]}/x.{kind}")
project.load_table("percent", sys.argv[2] + "/5%41.arrow")
project.load_table("delta", sys.argv[2] + "/delta")
for name in ("x.csv", "5%41.csv"):
    print(project.run_chain("csv", f"{sys.argv[2]}/{name}", strict=True).collect().height)
for frame in (*(project[name] for name in project), pl.scan_parquet(sys.argv[2] + "/bare.parquet")):
    print(frame.collect().height)
"""


def test_no_file_is_mapped(hosts, paths, tmp_path):
    """Polars maps a Parquet file only while it reads the footer, so the calls are traced."""
    numbers = pl.select(x=pl.int_range(100_000))
    source = hosts[0].project("source", create=True)
    source.load_table("t", numbers)
    source.create_package("p", memory_map=True)
    near, far = (path.with_name("my files é") for path in paths)
    near.mkdir()
    for name in ("x.parquet", "bare.parquet"):
        numbers.write_parquet(near / name)
    for name in ("x", "5%41"):
        numbers.write_ipc(near / f"{name}.arrow")
        numbers.write_csv(near / f"{name}.csv")
    one_more = pl.select(x=pl.int_range(100_001))
    one_more.write_delta(near / "delta", delta_write_options={"configuration": WITH_VECTORS})
    add_vectors(near / "delta", lambda _: 7)

    tracer = [program("strace"), "-fy", "--seccomp-bpf", "-e", "trace=mmap", "-o", tmp_path / "log"]
    command = [*tracer, sys.executable, "-c", READ_EVERYTHING, paths[1], far]
    assert subprocess.check_output(command, text=True).split() == ["100000"] * 9
    mapped = re.findall(r"(\w+\.(?:parquet|arrow|csv))>", (tmp_path / "log").read_text())
    assert set(mapped) == {"bare.parquet"}


def write_marked(path, number):
    """Files with different marks have one layout, so Polars would read on without an error."""
    layout = {"row_group_size": 1000, "compression": "uncompressed", "statistics": False}
    rows(number, 200_000).write_parquet(path, **layout)


@pytest.mark.parametrize("change", ["replace", "truncate", "delete"])
def test_a_linked_file_changes_under_its_reader(hosts, paths, change):
    old, new = paths[0] / "old.parquet", paths[0] / "new.parquet"
    write_marked(old, 1)
    write_marked(new, 2)
    (project := hosts[1].project("p", create=True)).link_table("t", paths[1] / old.name)
    held = project["t"]
    assert mark(held) == 1
    changes = {
        "replace": partial(new.replace, old),
        "truncate": partial(os.truncate, old, 0),
        "delete": old.unlink,
    }
    todo = [changes[change]]

    def passing(batch):
        with suppress(IndexError):
            todo.pop()()
        return batch

    with suppress(StorageError, OSError, pl.exceptions.PolarsError):
        found = held.map_batches(passing, streamable=True).collect(engine="streaming")
        assert found.equals(rows(1, 200_000))
    assert not todo
    with pytest.raises(StorageError, match=r"has changed|is missing"):
        held.collect()


def test_a_file_that_is_replaced_during_its_load_is_refused(hosts, paths, monkeypatch):
    old, new = paths[0] / "old.parquet", paths[0] / "new.parquet"
    write_marked(old, 1)
    write_marked(new, 2)
    project = hosts[1].project("p", create=True)
    before_call(monkeypatch, DataFolder, "write", partial(new.replace, old))
    with pytest.raises(InputError, match="replaced while it was being read"):
        project.load_table("t", paths[1] / old.name)
    assert list(project) == []


@pytest.mark.parametrize(
    ("change", "is_readable"),
    [
        ("realm.drop_memory_map('p')", True),
        ("realm.share_package('p', [])", False),
        ("realm.delete_project('work', force=True)", False),
    ],
)
def test_a_reader_outlives_the_files_of_its_frame(shared, people, change, is_readable):
    people.alice("mine.create_package('p', memory_map=True)")
    people.bob("mine.inject('p')\nheld = mine['t']")
    people.alice(change)
    total = people.bob("""
try:
    total = held.sum().collect().item()
except (OSError, pl.exceptions.PolarsError):
    total = None
total""")
    assert total == sum(range(400_000)) or (total is None and not is_readable)


def test_the_stock_tool_reads_an_audience(shared, people, accounts, lab_folder):
    people.alice("mine.create_package('p', share_with=[carol, '@' + team])")
    file = next(lab_folder.rglob("*.parquet"))
    listed = subprocess.check_output([program("nfs4_getfacl"), "-c", file], text=True)
    entries = [line.split(":") for line in listed.split()]
    readers = {who for kind, _, who, rights in entries if kind == "A" and "r" in rights}
    assert len(readers) == 3 and {"OWNER@", str(people.carol.uid)} < readers
    assert people.bob("realm.package('p')['t'].collect().height") == 400_000
    people.alice("realm.share_package('p', carol)")
    with pytest.raises(AccessError):
        people.bob("realm.package('p')")


@pytest.mark.parametrize("is_shared", [False, True])
def test_an_inherited_entry_is_removed(people, lab_folder, is_shared):
    def inherit(folder):
        entries = f"A:fd:{people.mallory.uid}:rx,A:fdi:OWNER@:rwaDx"
        subprocess.run([program("nfs4_setfacl"), "-a", entries, folder], check=True)

    def strays():
        command = [program("nfs4_getfacl"), "-R", realm.path / "projects"]
        return subprocess.check_output(command, text=True).count(f":{people.mallory.uid}:")

    inherit(lab_folder)
    realm = Realm.init(lab_folder / "realm", shared=is_shared)
    publish(realm.project("hr", create=True), 1)
    assert not strays()

    inherit(next(realm.path.rglob("*.parquet")).parent)
    assert strays()
    assert realm.doctor().ok
    assert not strays()
