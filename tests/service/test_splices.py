"""An upload leaves out the columns that the hub already has in the files that it replaces."""

import json
from types import SimpleNamespace

import polars as pl
import pytest
from polars.testing import assert_frame_equal

from injectlab.errors import InputError
from injectlab.service import files
from injectlab.service.store import Store
from injectlab.store.backends.service import Service
from injectlab.store.files.datafiles import hash_blocks
from injectlab.store.records.base import new_id

ROW = pl.int_range(300_000)  # Three row groups, in one file.
TABLE = pl.select(id=ROW, n=ROW % 7, a=ROW.hash(1), b=ROW.hash(2), c=pl.concat_list(ROW.hash(3)))
UPDATED = TABLE.with_columns(n=pl.when(pl.col("id") % 100 == 0).then(9).otherwise("n"))


@pytest.fixture
def sent(monkeypatch):
    """The size of the body of each upload."""
    sizes, write = [], Service.write

    def counted(self, method, route, query, body=None):
        if method == "PUT" and route.startswith("files/"):
            sizes.append(sum(map(len, body())))
        return write(self, method, route, query, body)

    monkeypatch.setattr(Service, "write", counted)
    return sizes


def publish_and_update(service, table=TABLE):
    project = service.realm("ann").project("p", create=True)
    project.load_table("t", table)
    project.create_package("core")
    project.update_rows("t", "id % 100 = 0", n="9")
    return project


def test_a_scattered_update_sends_only_its_column(service, sent):
    publish_and_update(service).create_package("core")

    first, *again = sent
    assert sum(again) < first / 10
    assert_frame_equal(service.realm("bob").package("core")["t"].collect(), UPDATED)
    assert_frame_equal(service.realm("bob").package("core@1")["t"].collect(), TABLE)


@pytest.mark.parametrize("place", ["hub/data/*", "ann/**"])
@pytest.mark.parametrize("is_gone", [False, True])
def test_the_file_is_sent_whole_if_the_one_it_replaces_is_lost(service, sent, place, is_gone):
    project = publish_and_update(service)
    (copy,) = service.folder.glob("data/*/*")
    root = service.folder.parent if place.startswith("hub") else service.place
    (old,) = root.glob(f"{place}/{copy.name}")
    old.unlink()
    if not is_gone:
        old.write_bytes(bytes(sent[0]))

    project.create_package("core")

    assert max(sent[1:]) > sent[0] * 0.9
    assert_frame_equal(service.realm("bob").package("core")["t"].collect(), UPDATED)


def test_a_type_that_pyarrow_lacks_is_no_obstacle(service):
    publish_and_update(service, TABLE.cast({"a": pl.Int128})).create_package("core")
    table = service.realm("bob").package("core")["t"].collect()
    assert_frame_equal(table, UPDATED.cast({"a": pl.Int128}))


def put(service, user, project, file, content, splices=(), rest=None):
    head = json.dumps(splices).encode()
    query = f"size={len(content)}&mtime=1&hash={hash_blocks([content])}&splices={len(head)}"
    body = head + (content if rest is None else rest)
    return service.request(user, "PUT", f"api/files/{project}/{file}?{query}", body=body).status


def test_splices_copy_from_the_same_project_and_must_add_up(service):
    project, old, new = new_id(), new_id(), new_id()
    assert put(service, "ann", project, old, b"0123456789") == 200
    good = [[0, 2, old, 8], [3, 3, old, 0], [6, 1, old, 5]]
    for splices in (
        good[::-1],
        good[:2],
        [*good[:2], [6, 1, old, 99]],
        [*good[:2], [6, 10, old, 0]],
        [*good[:2], [6, 1, old, -5]],
        [*good[:2], [6, 1, new_id(), 5]],
        [*good[:2], [6, 1, f"../{project}/{old}", 5]],
        "no list",
    ):
        assert put(service, "ann", project, new, b"89-0125", splices, b"-") == 400, splices
    assert put(service, "bob", new_id(), new, b"89-0125", good, b"-") == 400
    assert put(service, "bob", project, new, b"89-0125", good, b"-") == 403
    assert not list(service.folder.glob(f"data/*/{new}*"))

    assert put(service, "ann", project, new, b"89-0125", good, b"-") == 200
    assert (service.folder / "data" / project / f"{new}.parquet").read_bytes() == b"89-0125"


def test_copying_stops_when_the_sender_has_left(tmp_path, monkeypatch):
    def blocks(*_):
        yield b"a"
        incoming.discard()
        yield b"b"

    monkeypatch.setattr(files, "read_blocks", blocks)
    files.discard_unfinished(store := Store(str(tmp_path)))
    splices = f'[[0, 2, "{new_id()}", 0]]'.encode()
    incoming = files.IncomingFile(store, SimpleNamespace(project=new_id(), size=2), len(splices))
    with pytest.raises(InputError, match="broken off"):
        incoming.write(splices)
