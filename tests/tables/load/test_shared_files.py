"""A change costs what it changes: versions share the files of the rows that they have in common."""

import os
from datetime import timedelta
from pathlib import Path

import numpy as np
import polars as pl
import pyarrow.parquet as pq
import pytest

from injectlab import InputError
from injectlab.store.files import chunking
from injectlab.store.files.row_hashes import hash_rows

FILE_ROWS = 64
ROWS = pl.DataFrame({"id": range(0, 20 * FILE_ROWS, 2)}).with_columns(v=pl.col("id") % 7 / 2)


@pytest.fixture
def project(realm, monkeypatch):
    """Table `t` has ten files."""
    monkeypatch.setattr(chunking, "MAX_FILE_ROWS", FILE_ROWS)
    project = realm.project("p", create=True)
    project.load_table("t", ROWS, key="id")
    project.derive("t", twice="v * 2", more="twice + 1")
    return project


def new_files(project, change):
    """How many files of the rows, and of a column that is built on a derived one, are new."""
    before = [set(project.files("t", name)) for name in ("id", "more")]
    change()
    after = [set(project.files("t", name)) for name in ("id", "more")]
    return [len(now - was) for was, now in zip(before, after, strict=True)]


@pytest.mark.parametrize(
    ("rows", "files"),
    [
        (ROWS, 0),
        (ROWS[1:], 1),
        (pl.concat([ROWS[:200], pl.DataFrame({"id": [1], "v": [0.0]}), ROWS[200:]]), 1),
        (pl.concat([ROWS[:70], ROWS[75:500], ROWS[501:]]), 2),
        (ROWS.with_columns(v=pl.when(pl.col("id") == 0).then(-0.0).otherwise("v")), 1),
        (pl.concat([ROWS[320:], ROWS[:320]]), 0),
    ],
    ids=["same", "first gone", "inserted", "two places", "signed zero", "halves swapped"],
)
def test_a_reload_writes_only_the_files_that_differ(project, rows, files):
    assert new_files(project, lambda: project.load_table("t", rows)) == [files, files]
    stored = project["t"].collect()
    assert stored.select("id", "v").write_csv() == rows.write_csv()
    assert pl.read_parquet(project.files("t", "more"))["more"].equals(rows["v"] * 2 + 1)


def test_row_changes_write_only_the_files_that_hold_the_rows(project):
    changes = [
        lambda: project.delete_rows("t", "id = 300"),
        lambda: project.update_rows("t", "id = 600", v="99"),
        lambda: project.load_table("t", pl.DataFrame({"id": [900], "v": [99.0]}), "upsert"),
        lambda: project.load_table("t", pl.DataFrame({"id": [901], "v": [99.0]}), "append"),
    ]
    assert [new_files(project, change) for change in changes] == [[1, 1]] * 4


def test_a_duplicate_of_a_key_in_a_kept_file_is_refused(project):
    with pytest.raises(InputError, match="id=2 in 2 rows"):
        project.load_table("t", pl.concat([ROWS, ROWS[1]]))


def test_a_failed_reload_and_a_clean_up_leave_the_shared_files(realm, project):
    project.create_package("k")
    realm.project("team", create=True).inject("k")
    with pytest.raises(ZeroDivisionError), project.transaction():
        project.load_table("t", ROWS[1:])
        raise ZeroDivisionError
    project.load_table("t", ROWS[:-1])
    project.create_package("k")
    project.load_table("t", ROWS[2:])
    realm.gc(grace=timedelta(0))
    assert realm.project("team")["t"].collect()["id"].equals(ROWS["id"])
    assert project["t"].collect()["id"].equals(ROWS["id"][2:])
    assert realm.doctor().ok


def test_equal_rows_in_other_files_make_no_new_version(project):
    project.create_package("k")
    project.load_table("t", ROWS[:100])
    project.load_table("t", ROWS[100:], "append")
    assert project.create_package("k").version == 1


def test_equal_lists_with_nulls_are_unchanged(realm):
    project, k = realm.project("lists", create=True), pl.col("k")
    rows = pl.DataFrame({"k": np.random.default_rng(0).integers(0, 50, 50_000)})
    project.load_table("t", rows.select(v=pl.when(k > 3).then(pl.concat_list(k, k))))
    assert "unchanged" in project.load_table("t", project["t"].collect()).summary


def test_a_table_remembers_its_compression(project):
    def codecs():
        groups = (pq.read_metadata(path).row_group(0) for path in project.files("t"))
        return {group.column(0).compression for group in groups}

    project.create_package("k")
    project.load_table("t", ROWS, compression="zstd")
    assert project.create_package("k").version == 1
    project.delete_rows("t", "id = 2")
    project.load_table("t", pl.DataFrame({"id": [4, 5], "v": [9.0, 9.0]}), "upsert")
    assert codecs() == {"ZSTD"}


def test_merging_small_appends_writes_each_row_few_times(realm):
    project = realm.project("small", create=True)
    for number in range(200):
        project.load_table("t", pl.DataFrame({"n": [number]}), "append")
    files = project.files("t")
    written = pl.read_parquet(
        [
            path
            for path in Path(files[0]).parent.glob("*.parquet")
            if "n" in pq.read_schema(path).names
        ]
    )
    assert len(files) <= 13
    assert written.height < 5 * 200
    assert project["t"].collect()["n"].to_list() == list(range(200))


@pytest.mark.parametrize(
    ("dtype", "values"),
    [
        (pl.Float32, [0.0, -0.0, None, float("nan")]),
        (pl.String, ["", None, "\0"]),
        (pl.Int128, [0, None, 2**64, 2**64 + 1, 1]),
        (pl.Categorical, ["a", "b", None]),
        (pl.List(pl.Float64), [[], None, [None], [0.0], [-0.0]]),
        (pl.List(pl.List(pl.Int64)), [[[1], [2]], [[1, 2]], [[1, 2], []], [None], [[]]]),
        (pl.Array(pl.Float64, 1), [[0.0], [-0.0], [None], None]),
        (pl.Struct({"*": pl.Float64}), [None, {"*": None}, {"*": 0.0}, {"*": -0.0}]),
        (pl.Map(pl.String, pl.Float64), [{"a": 0.0}, {"a": -0.0}, {}, None]),
    ],
    ids=str,
)
def test_row_hashes_tell_values_apart_that_look_alike(dtype, values):
    together = hash_rows(pl.Series("a", values, dtype).to_frame()).to_list()
    alone = [hash_rows(pl.Series("a", [value], dtype).to_frame())[0] for value in values]
    assert together == alone
    assert len(set(together)) == len(values)


def test_diff_reads_only_the_files_that_differ(realm, project):
    project.create_package("k")
    project.update_rows("t", "id = 2", v="9")
    project.delete_rows("t", "id >= 1152")  # All of the last file.
    project.create_package("k")
    project.delete_rows("t", "id >= 1024")
    project.create_package("k")
    shared = Path(project.files("t")[5])
    stamp = shared.stat()
    shared.chmod(0o600)
    shared.write_bytes(bytes(stamp.st_size))
    os.utime(shared, ns=(stamp.st_atime_ns, stamp.st_mtime_ns))

    def changes(old, new):
        return realm.diff(old, new, table="t").collect().select("change", "id").rows()

    assert changes("k@1", "k@2") == [
        ("changed", 2),
        *(("removed", n) for n in range(1152, 1280, 2)),
    ]
    assert changes("k@3", "k@2") == [("added", n) for n in range(1024, 1152, 2)]
