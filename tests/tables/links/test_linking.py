import os
import shutil
from datetime import date, datetime, timedelta

import duckdb
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from polars.testing import assert_frame_equal

import injectlab
from injectlab.errors import InputError, NotFoundError, RefusedError, StorageError
from injectlab.store.backends import nfs


def write(path, **columns):
    path.parent.mkdir(parents=True, exist_ok=True)
    pl.DataFrame(columns).write_parquet(path)


def fingerprint(folder):
    files = {path: path.stat() for path in [folder, *folder.rglob("*")]}
    return {path: (s.st_mode, s.st_size, s.st_mtime_ns, s.st_ctime_ns) for path, s in files.items()}


@pytest.fixture
def lake(tmp_path):
    folder = tmp_path / "lake [1]"
    write(folder / "year=2025" / "part-0.parquet", id=[1, 2], price=[1.5, 2.5])
    write(folder / "year=2026" / "part-0.parquet", id=[3], price=[4.0])
    (folder / "_SUCCESS").touch()
    return folder


@pytest.fixture
def source(realm, lake):
    project = realm.project("source", create=True)
    project.link_table("sales", lake)
    return project


@pytest.fixture
def consumer(realm, source):
    source.create_package("lake")
    project = realm.project("consumer", create=True)
    project.inject("lake")
    return project


ROWS = [(1, 1.5, 2025), (2, 2.5, 2025), (3, 4.0, 2026)]


def test_it_is_shared_and_joined_with_no_copy(realm, source, consumer, tmp_path):
    assert consumer["sales"].collect().rows() == ROWS
    assert not list((tmp_path / "realm").rglob("*.parquet"))
    assert source.tables().select("origin", "rows").row(0) == ("linked", 3)
    consumer.load_table("years", pl.DataFrame({"year": [2026], "name": ["now"]}))
    joined = consumer.query("SELECT id, name FROM sales JOIN years USING (year)")
    assert joined.collect().rows() == [(3, "now")]


def test_filters_reach_the_files(consumer):
    consumer.derive("sales", double="price * 2")
    plan = consumer["sales"].filter(pl.col("year") == 2026).explain()
    assert "SELECTION" in plan.partition("SCAN")[2]


@pytest.mark.parametrize("is_nfs", [False, True])
def test_partitions_are_read_as_duckdb_reads_them(realm, tmp_path, monkeypatch, is_nfs):
    monkeypatch.setattr(nfs, "holds", lambda _: is_nfs)
    folder = tmp_path / "hive"
    write(folder / "day=2026-01-02/city=S%C3%A3o Paulo/a", n=pl.Series([1], dtype=pl.Int8))
    write(folder / "day=2026-01-03/city=__HIVE_DEFAULT_PARTITION__/b.parquet", n=[2**40], x=["y"])
    project = realm.project("p", create=True)
    project.link_table("t", folder)
    assert project["t"].collect().rows() == [
        (1, None, date(2026, 1, 2), "São Paulo"),
        (2**40, "y", date(2026, 1, 3), None),
    ]
    theirs = duckdb.read_parquet(f"{folder}/*/*/*", hive_partitioning=True, union_by_name=True)
    assert theirs.select("n, x, day").fetchall() == project["t"].drop("city").collect().rows()


def test_a_stored_column_counts_before_the_folder_of_its_name(source, tmp_path):
    rows = pl.DataFrame({"k": ["a", None, "007"], "day": date(2026, 1, 2), "n": [1, 2, 3]})
    rows.write_parquet(folder := tmp_path / "hive", partition_by=["k", "day"])
    for more in ({"k": ["z", "z"]}, {"k": ["z", None]}):
        write(folder / "k=z/day=2026-01/f.parquet", **more, day=[date(2026, 1, 9)] * 2, n=[5, 6])
        source.link_table("t", folder)
        files = list(folder.rglob("*.parquet"))
        assert_frame_equal(source["t"].collect().sort("n"), pl.read_parquet(files).sort("n"))


def test_the_types_of_polars_are_kept(source, tmp_path):
    types = [pl.Int128, pl.Float16, pl.Time, pl.Duration("ns"), pl.Datetime("ns", "Europe/Oslo")]
    columns = {str(dtype): pl.Series([1, None]).cast(dtype) for dtype in types}
    columns["*"] = pl.Series(["a", "b"], dtype=pl.Enum(["b", "a"]))
    write(tmp_path / "t.parquet", **columns)
    source.link_table("t", tmp_path / "t.parquet")
    assert source["t"].collect().to_dict().keys() == columns.keys()
    assert all(c.equals(columns[c.name], check_dtypes=True) for c in source["t"].collect())


def test_spark_timestamps_keep_their_whole_range(realm, tmp_path):
    times = [datetime(9999, 12, 31), datetime(1500, 1, 1)]
    options = {"use_deprecated_int96_timestamps": True, "store_schema": False}
    pq.write_table(pa.table({"t": times}), tmp_path / "t.parquet", **options)
    project = realm.project("p", create=True)
    project.link_table("t", tmp_path / "t.parquet")
    assert project["t"].collect()["t"].to_list() == times


def test_derived_values_stay_on_their_rows_in_a_large_table(realm, tmp_path):
    for number in range(2):
        ids = pl.int_range(number * 100_000, (number + 1) * 100_000, eager=True)
        write(tmp_path / f"big/half={number}/f.parquet", id=ids)
    project = realm.project("p", create=True)
    project.link_table("t", tmp_path / "big", key="id")
    project.derive("t", back="row_number() OVER (ORDER BY id DESC)", twice="id * 2")
    rows = project["t"].filter(half=1).filter(pl.col("id") % 999 == 0).collect()
    assert rows.height == 100
    assert rows.select("back", "twice").rows() == [(200_000 - i, 2 * i) for i in rows["id"]]


def replace_keeping_size_and_time(path):
    before = path.stat()
    write(path, id=[3], price=[8.0])
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert path.stat().st_size == before.st_size


@pytest.mark.parametrize(
    "harm",
    [os.unlink, lambda path: write(path, id=[9], price=[9.0]), replace_keeping_size_and_time],
)
def test_a_changed_file_is_never_read(realm, source, consumer, lake, harm):
    held = consumer["sales"]
    assert held.collect().rows() == ROWS
    harm(lake / "year=2026" / "part-0.parquet")
    for read in (held.collect, lambda: source["sales"], lambda: realm.package("lake")["sales"]):
        with pytest.raises(StorageError, match="linked file .*part-0.parquet"):
            read()
    assert realm.package("lake").status == "invalid"
    assert "column" in realm.verify_package("lake", deep=True).problems["kind"]
    assert "part-0.parquet" in str(realm.doctor().details.rows())
    with pytest.raises(StorageError):
        source.create_package("other")

    source.refresh()
    source.create_package("lake")
    consumer.refresh()
    expected = pl.read_parquet(sorted(lake.rglob("*.parquet")), glob=False)
    assert_frame_equal(consumer["sales"].drop("year").collect(), expected)


def test_new_files_are_reported_and_taken_on_refresh(realm, source, consumer, lake, notices):
    source.derive("sales", total="sum(price) OVER ()")
    source.rename_column("sales", "price", "cost")
    source.rename_table("sales", "orders")
    assert source.deps().select("name", "kind", "changed").rows() == [("orders", "link", False)]
    write(lake / "year=2027" / "part-0.parquet", id=[4], price=[2.0])
    realm.project("source")
    assert "orders: it has other files" in notices[-1]
    assert "Would refresh" in source.refresh(dry_run=True).summary
    assert source["orders"].collect().height == 3

    source.refresh("orders")
    assert source["orders"].select("cost", "total").collect().row(-1) == (2.0, 10.0)
    assert not source.deps()["changed"].any()
    assert consumer["sales"].collect().rows() == ROWS
    source.create_package("lake")
    assert "row count" in realm.diff("lake@1", "lake@2")["change"].to_list()

    source.restore_table("orders", "lake@1")
    assert source["orders"].collect().rows() == ROWS
    assert source.deps()["changed"].all()
    source.delete_dependencies("orders")
    assert source.deps().is_empty()


def test_columns_that_traded_names_keep_them(source, lake):
    for old, new in [("id", "x"), ("price", "id"), ("x", "price"), ("year", "note")]:
        source.rename_column("sales", old, new)
    write(lake / "year=2027" / "part-0.parquet", id=[4], price=[2.0])
    source.refresh()
    assert source["sales"].collect().row(-1, named=True) == {"price": 4, "id": 2.0, "note": 2027}
    source.undo("sales")
    assert source["sales"].collect().rows() == ROWS
    write(lake / "year=2028" / "part-0.parquet", id=[5], note=["new"])
    with pytest.raises(RefusedError, match='"note", and you gave'):
        source.refresh()


def test_run_all_makes_no_version_and_other_data_does(realm, source, consumer, lake):
    assert "unchanged" in source.link_table("sales", lake).summary
    assert source.create_package("lake").version == 1
    write(lake.parent / "other" / "year=2025" / "f.parquet", id=[7, 8, 9], price=[0.0] * 3)
    source.link_table("sales", lake.parent / "other")
    assert realm.package("lake").status == "outdated"
    assert source.create_package("lake").version == 2


def test_a_refresh_without_the_data_keeps_the_table(source, lake):
    lake.rename(away := lake.with_name("away"))
    assert "stays" in source.refresh().notes[0]
    with pytest.raises(NotFoundError):
        source.refresh("sales")
    away.rename(lake)
    assert source["sales"].collect().rows() == ROWS


def test_a_key_is_checked_again_on_refresh(source, lake):
    source.link_table("sales", lake, key="id")
    write(lake / "year=2027" / "part-0.parquet", id=[1], price=[2.0])
    with pytest.raises(InputError, match="duplicate"):
        source.refresh()


def test_nothing_of_ours_touches_the_files(realm, source, lake, tmp_path):
    before = fingerprint(lake)
    source.derive("sales", double="price * 2")
    assert "not mapped" in str(source.create_package("lake", memory_map=True).news.notes)
    more = pl.DataFrame({"id": [9], "price": [1.0], "year": [2030]})
    for refused in (
        lambda: source.load_table("sales", more, "append"),
        lambda: source.load_table("sales", more, "upsert", key="id"),
        lambda: source.load_table("sales", more, replace_where="year = 2030"),
        lambda: source.delete_rows("sales", "id = 1"),
        lambda: source.update_rows("sales", "id = 1", price="0"),
        lambda: source.export_table("sales", source.files("sales")[0]),
        lambda: source.create_package("zip", path=tmp_path / "p.zip", with_data=True),
    ):
        with pytest.raises(RefusedError, match="linked"):
            refused()
    assert realm.packages()["name"].to_list() == ["lake"]
    source.compact()
    realm.gc(grace=timedelta(0))
    assert realm.doctor().ok
    verified = realm.verify_package("lake", deep=True)
    assert verified.ok and "only the footers" in repr(verified)
    assert str(lake) in realm.backup(tmp_path / "backup").notes[0]
    injectlab.Realm.restore(tmp_path / "backup", tmp_path / "again")
    copy = injectlab.Realm(tmp_path / "again").project("source")
    assert copy["sales"].drop("double").collect().rows() == ROWS
    realm.delete_project("source", force=True)
    realm.gc(grace=timedelta(0))
    assert fingerprint(lake) == before


def test_loading_it_over_itself_makes_a_copy(source, consumer, lake):
    source.derive("sales", double="price * 2")
    source.load_table("sales", source["sales"].drop("double"))
    shutil.rmtree(lake)
    assert source["sales"].drop("double").collect().rows() == ROWS
    assert source.deps().is_empty()
    source.create_package("lake")
    consumer.refresh()
    assert consumer["sales"].collect()["double"].to_list() == [3.0, 5.0, 8.0]


def test_a_package_file_cannot_carry_a_link_to_another_realm(source, tmp_path):
    source.create_package("lake", path=tmp_path / "lake.zip")
    project = injectlab.Realm.init(tmp_path / "far").project("p", create=True)
    with pytest.raises(RefusedError, match="cannot vouch"):
        project.inject("lake", path=tmp_path / "lake.zip")


def test_a_pipeline_stages_each_version(realm, source, lake):
    source.create_package("feed")
    mart = realm.project("mart", create=True)
    mart.subscribe("feed")
    mart.add_pipeline("keep", ["sales"], target="kept")
    assert mart.sync().ok
    assert mart["kept"].collect().rows() == ROWS
    write(lake / "year=2027" / "part-0.parquet", id=[4], price=[2.0])
    source.refresh()
    source.create_package("feed")
    assert mart.sync().ok
    assert mart["stg_sales"].collect().rows() == [*ROWS, (4, 2.0, 2027)]


def test_bad_input_is_refused(source, retail, tmp_path):
    (tmp_path / "t.csv").write_text("a,b\n1,2\n3,4\n5,6\n")
    write(tmp_path / "mixed/1.parquet", a=[1])
    write(tmp_path / "mixed/2.parquet", a=["x"])
    write(tmp_path / "nested/1.parquet", a=[[1]])
    write(tmp_path / "nested/2.parquet", a=[["x"]])
    for path, error, text in [
        (tmp_path / "t.csv", InputError, "not a whole Parquet file"),
        (tmp_path / "none", NotFoundError, "no Parquet file"),
        (tmp_path / "mixed", RefusedError, 'column "a" is String'),
        (tmp_path / "nested", RefusedError, 'column "a"'),
        ("ftp://127.0.0.1/t.parquet", InputError, "s3://"),
        (retail.files("sales")[0], RefusedError, "%inject"),
    ]:
        with pytest.raises(error, match=text):
            source.link_table("t", path)


def test_on_s3(realm, s3, s3_server, lake):
    store = s3_server.store(s3)
    for path in lake.rglob("*.parquet"):
        store.put(f"a lake/{path.relative_to(lake)}", path.read_bytes())
    project = realm.project("p", create=True)
    project.link_table("sales", f"{s3}/a lake")
    project.link_table("one", f"{s3}/a lake/year=2026/part-0.parquet")
    package = project.create_package("lake")
    assert package["sales"].collect().rows() == ROWS
    assert package["one"].collect().rows() == [(3, 4.0)]
    store.put("a lake/year=2026/part-0.parquet", next(lake.glob("*2025/*")).read_bytes())
    assert package.status == "invalid"
    project.refresh()
    assert project["sales"].collect()["id"].to_list() == [1, 2, 1, 2]


def test_the_magic(shell, realm, tmp_path):
    write(tmp_path / "t.parquet", a=[1, 2])
    realm.project("p", create=True)
    shell("%project p")
    shell("%link_table t t.parquet")
    assert 'Linked table "t": 2 rows' in shell.out


@pytest.mark.parametrize("command", ["link_table", "load_table"])
@pytest.mark.parametrize("stored", [[2], [1, 2, None]])
def test_a_file_that_contradicts_its_folder_is_refused(realm, tmp_path, command, stored):
    take = getattr(realm.project("p", create=True), command)
    write(tmp_path / "hive/y=01/a.parquet", y=stored)
    with pytest.raises(InputError, match=r'a\.parquet" has 2 in column "y"'):
        take("t", tmp_path / "hive")
    write(tmp_path / "hive/y=01/a.parquet", y=[1])
    assert "1 row" in take("t", tmp_path / "hive").summary


def test_a_file_url_is_linked(realm, tmp_path):
    write(tmp_path / "a b/c.parquet", n=[1])
    project = realm.project("p", create=True)
    project.link_table("t", (tmp_path / "a b").as_uri())
    assert project["t"].collect().rows() == [(1,)]
