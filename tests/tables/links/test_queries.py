"""Queries of a linked table: their results, and files that change while they run."""

import pickle
from contextlib import suppress

import polars as pl
import pytest
from polars.testing import assert_frame_equal

from injectlab.errors import StorageError
from injectlab.store.files import linked

FILES, ROWS = 40, 2000


def write(path, number, mark):
    """Files with different marks have one layout, so Polars would read on without an error."""
    path.parent.mkdir(parents=True, exist_ok=True)
    rows = pl.select(id=pl.int_range(number * ROWS, (number + 1) * ROWS), mark=mark)
    rows.write_parquet(path, row_group_size=500, compression="uncompressed", statistics=False)


@pytest.fixture
def files(tmp_path):
    paths = [tmp_path / f"lake/part={number // 10}/{number:02}.parquet" for number in range(FILES)]
    for number, path in enumerate(paths):
        write(path, number, mark=1)
    return paths


@pytest.fixture(params=[FILES, 1], ids=["few files", "many files"])
def table(realm, files, tmp_path, monkeypatch, request):
    monkeypatch.setattr(linked, "_FEW_FILES", request.param)
    (project := realm.project("p", create=True)).link_table("t", tmp_path / "lake")
    return project["t"]


@pytest.mark.parametrize("engine", ["streaming", "in-memory"])
def test_results_are_those_of_a_frame_in_memory(table, files, engine):
    model = pl.read_parquet(files, hive_partitioning=True).lazy()
    key = pl.col("id")
    for query in (
        lambda t: t,
        lambda t: t.select(pl.len()),
        lambda t: t.filter(part=2).select(pl.len()),
        lambda t: t.slice(1990, 20).select(pl.len()),
        lambda t: t.select("part", "id").tail(2500),
        lambda t: t.slice(-3000, 7),
        lambda t: t.slice(-(10**5), 30_000),
        lambda t: t.head(0),
        lambda t: t.slice(10**6, 5),
        lambda t: t.head(5000).filter(key % 7 == 0),
        lambda t: t.filter(key % 7 == 0).head(5),
        lambda t: t.filter(key < 0),
        lambda t: t.with_row_index("n", 5).tail(3),
        lambda t: t.with_row_index("n").select("n"),
        lambda t: t.with_row_index("n").filter(pl.col("n") % 999 == 0, part=3).select("mark", "n"),
        lambda t: t.sort("id", descending=True).head(3),
        lambda t: t.filter(key % 2 == 0, part=1).sort("part", "id").head(3),
        lambda t: t.join(t.filter(key.is_in([5, 70_000])), on="id").sort("id"),
        lambda t: t.join(pl.LazyFrame({"id": [9, 4]}), on="id", how="semi").sort("id"),
        lambda t: pl.concat([t.slice(at * 999, 2) for at in range(30)]),
        lambda t: pickle.loads(pickle.dumps(t.filter(part=0))),
    ):
        assert_frame_equal(query(table).collect(engine=engine), query(model).collect())


@pytest.fixture
def no_read_ahead(monkeypatch):
    """Otherwise these small files might all be read and checked before one changes."""
    monkeypatch.setattr(linked, "_MAX_HELD_BYTES", 0)


def during_the_query(frame, change):
    """Make the change when the first rows arrive, which is before the last file is opened."""
    todo = [change]

    def passing(batch):
        with suppress(IndexError):
            todo.pop()()
        return batch

    return frame.map_batches(passing, streamable=True)


def rewrite(path):
    write(path, FILES - 1, mark=2)


def replace(path):
    rewrite(new := path.with_name("new"))
    new.replace(path)


@pytest.mark.parametrize("change", [rewrite, replace, lambda path: path.write_bytes(b"")])
@pytest.mark.parametrize("marks", [[1, 2], [1]], ids=["new rows", "only missing rows"])
@pytest.mark.usefixtures("no_read_ahead")
def test_a_file_that_changes_during_a_query_is_an_error(table, files, change, marks):
    query = during_the_query(table.filter(pl.col("mark").is_in(marks)), lambda: change(files[-1]))
    with pytest.raises(StorageError, match=r"39\.parquet has changed"):
        query.group_by("mark").len().collect(engine="streaming")


@pytest.mark.usefixtures("no_read_ahead")
def test_a_query_that_stops_early_gets_no_new_row(table, files):
    query = during_the_query(table, lambda: replace(files[-1])).filter(mark=2).head(1)
    with pytest.raises(StorageError, match="has changed"):
        query.collect(engine="streaming")


@pytest.mark.usefixtures("no_read_ahead")
def test_an_object_that_changes_during_a_query_is_an_error(realm, files, s3, s3_server):
    store = s3_server.store(s3)
    for path in files:
        store.put(f"lake/{path.name}", path.read_bytes())
    (project := realm.project("p", create=True)).link_table("t", f"{s3}/lake")
    rewrite(last := files[-1])
    query = during_the_query(
        project["t"], lambda: store.put(f"lake/{last.name}", last.read_bytes())
    )
    with pytest.raises(StorageError, match=r"39\.parquet has changed"):
        query.group_by("mark").len().collect(engine="streaming")
